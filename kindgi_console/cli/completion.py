"""`kindgi completion`."""

import click
from click.shell_completion import shell_complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and flags in a shell.

    Add `eval "$(kindgi completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `kindgi completion fish | source` to fish's config.
    """
    shell_complete(ctx.find_root().command, {}, "kindgi", "_KINDGI_COMPLETE", f"{shell}_source")
