"""The flags that may come before or after any API command."""

from typing import Any

import click

from kindgi_console import __version__

_URL_HELP = "The server's address. Default: KINDGI_API_URL, else the stored one."
_TOKEN_HELP = "The API token. Default: KINDGI_API_TOKEN, else the one stored for that address."
_OUTPUT_STYLES = {
    "json": "Print indented JSON (the default).",
    "raw": "Print JSON on one line.",
    "table": "Print a table.",
}


def build_global_flags(*, hidden: bool = True) -> list[click.Parameter]:
    def build_flag(*names: str, callback: Any = _store_flag, **kwargs: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=callback, hidden=hidden, **kwargs)

    return [
        build_flag("--url", help=_URL_HELP, metavar="URL"),
        build_flag("--token", help=_TOKEN_HELP, metavar="TOKEN"),
        *(
            build_flag(f"--{name}", help=text, is_flag=True)
            for name, text in _OUTPUT_STYLES.items()
        ),
        build_flag("--quiet", is_flag=True, help="Print nothing on standard output."),
        build_flag("-v", "--verbose", is_flag=True, help="Log each request on standard error."),
        build_flag(
            "--version",
            is_flag=True,
            is_eager=True,
            callback=_print_version,
            help="Show the version.",
        ),
    ]


def get_global_flag(name: str) -> Any:
    """A global flag's value, or None. `style` is the last given of json, raw and table."""
    return click.get_current_context().meta.get(f"kindgi.{name}")


def _store_flag(ctx: click.Context, flag: click.Parameter, value: Any) -> None:
    if value == "":
        # An unset shell variable must not fall back to some other server or identity.
        raise click.BadParameter("This can't be empty.")
    if value and flag.name in _OUTPUT_STYLES:
        ctx.meta["kindgi.style"] = flag.name
    elif value:
        ctx.meta[f"kindgi.{flag.name}"] = value


def _print_version(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    if value and not ctx.resilient_parsing:
        click.echo(f"kindgi {__version__}")
        ctx.exit()
