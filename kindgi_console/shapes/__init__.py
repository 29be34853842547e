"""The API's responses, as typed dicts.

The server's presenters return them, the OpenAPI document is generated from them, and the client is
typed by them.
"""
