"""The `citewell` command. Heavy imports wait until a command needs them, so that it starts at once."""

import sys

import click

from citewell.cli import accounts, ask, backup, doctor, knowledge, plugins, serve, settings


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="citewell")
def citewell() -> None:
    """A knowledge assistant that answers from your own documents, with citations."""


for module in (serve, knowledge, ask, accounts, plugins, settings, doctor, backup):
    for command in module.commands:
        citewell.add_command(command)


def main() -> None:
    try:
        sys.exit(citewell(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        sys.exit(error.message)
    except click.ClickException as error:
        _fail(error.format_message())
    except click.Abort:
        sys.exit(130)
    except Exception as error:
        _fail(getattr(error, "message", None) or f"{type(error).__name__}: {error}")


def _fail(cause: str) -> None:
    """One clear line, and no traceback."""
    sys.exit(f"Error: {' '.join(cause.splitlines())}")
