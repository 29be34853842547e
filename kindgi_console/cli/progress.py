"""Progress bars on standard error."""

import sys

from rich.console import Console
from rich.progress import Progress, ProgressColumn, TimeRemainingColumn

from kindgi_console.cli.global_flags import get_global_flag


def build_progress_bar(*columns: ProgressColumn) -> Progress:
    """The bar is disabled by `--quiet`, and if standard error is not a terminal."""
    is_hidden = get_global_flag("quiet") or not sys.stderr.isatty()
    console = Console(stderr=True, quiet=bool(is_hidden))
    return Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, disable=bool(is_hidden)
    )
