"""The interface through which a higher app adds controls to a rendered conversation."""

from typing import Protocol

from kindgi_console.runs.transcript import Call


class Controls(Protocol):
    """`turn_number` is relative to the run. The `render_` methods return HTML, or ""."""

    @property
    def fragment_url(self) -> str:
        """The URL of a view that passes equal controls to `runs.views.render_fragment`."""

    def render_message_controls(self, turn_number: int, message_index: int) -> str:
        """For an agent's text. `message_index` is its index in `Transcript.messages`."""

    def render_call_controls(self, turn_number: int, call: Call, index_in_turn: int) -> str: ...

    def render_turn_controls(self, turn_number: int) -> str:
        """For the end of the turn."""

    def is_call_marked(self, turn_number: int, call: Call, index_in_turn: int) -> bool:
        """A marked call is never collapsed."""
