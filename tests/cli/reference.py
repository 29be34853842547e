"""Writes the command reference in docs/cli.md: `python -m tests.cli.reference`."""

import inspect

import click

from kindgi_console.cli.main import kindgi
from tests.support.dependencies import ROOT

PAGE = ROOT / "docs" / "cli.md"
GENERATED_MARKER = "<!-- From here on: written by `python -m tests.cli.reference`. -->"


def iter_commands(command=kindgi, name="kindgi", parent=None):
    ctx = click.Context(command, parent, name)
    yield ctx
    if isinstance(command, click.Group):
        for child in command.list_commands(ctx):
            yield from iter_commands(command.get_command(ctx, child), child, ctx)


def get_flags(ctx):
    return [p for p in ctx.command.params if isinstance(p, click.Option) and not p.hidden]


def _format_flag_row(flag, ctx):
    names = " / ".join(flag.opts + flag.secondary_opts)
    value = "" if flag.is_flag else " " + flag.make_metavar(ctx).replace("|", "\\|")
    notes = [flag.help, "Required." if flag.required else ""]
    if flag.show_default:
        notes.append(f"Default: `{flag.default}`.")
    if flag.envvar:
        notes.append(f"Also `{flag.envvar}`.")
    return f"| `{names}{value}` | {' '.join(filter(None, notes))} |"


def _format_section(ctx):
    if ctx.parent is None:
        yield "## Global flags"
    else:
        arguments = [p for p in ctx.command.params if isinstance(p, click.Argument)]
        usage = " ".join([ctx.command_path, *(p.make_metavar(ctx) for p in arguments)])
        yield f"{'###' if ctx.parent.parent else '##'} `{usage}`"
        yield inspect.cleandoc(ctx.command.help)
    if rows := [_format_flag_row(flag, ctx) for flag in get_flags(ctx)]:
        yield "\n".join(["| Flag | Meaning |", "|---|---|", *rows])


def render_reference():
    introduction = PAGE.read_text("utf-8").partition(GENERATED_MARKER)[0]
    parts = [part for ctx in iter_commands() for part in _format_section(ctx)]
    return introduction + "\n\n".join([GENERATED_MARKER, *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_reference(), "utf-8")
