"""The command line. Commands import their jobs when run, so that `--help` answers at once."""

import atexit
import gc
import os
import sys

import typer

from credit_models.errors import DataError
from scorehouse.jobs.cli import (
    analysis,
    copying,
    demo,
    modelling,
    models,
    nightly,
    oversight,
    rolls,
    starting,
    versions,
)
from scorehouse.jobs.cli.terminal import show_error
from scorehouse.jobs.errors import DataRefused, ScorehouseError

app = typer.Typer(
    help="Turn past loans into a validated credit model, and score a portfolio with it every night.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _commands in (demo, starting, modelling, nightly, copying, oversight, rolls, analysis):
    app.add_typer(_commands.commands)
models.commands.add_typer(versions.commands)
app.add_typer(models.commands, name="models", rich_help_panel="Build models")


def main() -> None:
    # Searching the libraries' modules for garbage, as they load and at exit, would add a second to a command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.umask(umask := os.umask(0o077))
    try:
        app(prog_name="scorehouse")
    except ScorehouseError as error:
        show_error(str(error))
        sys.exit(error.exit_status)
    except DataError as error:
        show_error(str(error))
        sys.exit(DataRefused.exit_status)
    except OSError as error:
        show_error(str(error))
        sys.exit(ScorehouseError.exit_status)
    finally:
        # Reading a config tightens it, which is no business of a program that calls this.
        os.umask(umask)
