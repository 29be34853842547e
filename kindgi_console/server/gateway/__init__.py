"""The RSGI application that granian runs in front of Django.

All network I/O happens on the event loop. A request gets a thread only once its whole body has
arrived, and releases it before the response is sent, so a slow client never holds a thread.
"""
