"""The list of subcommands, and how each kind of failure leaves the process."""

import os
import signal
import sys
from typing import Annotated

import typer

from backslice import __version__
from backslice.cli import (
    alter,
    check,
    debug,
    doctor,
    gdb,
    info,
    record,
    reduce,
    report,
    script,
    search,
    verify,
    why,
)
from backslice.cli.inputs import inputs
from backslice.cli.minimize import minimize
from backslice.cli.output import EXIT_ERROR, report_error
from backslice.cli.slice import slice_
from backslice.errors import BacksliceError, Cancelled
from backslice.tuning import collect_garbage_rarely

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=record.RecordCommand)(record.record)
app.command()(debug.debug)
app.command("slice")(slice_)
app.command()(why.why)
app.command()(check.check)
app.command()(report.report)
app.command()(inputs)
app.command()(minimize)
app.command()(reduce.fast_forward)
app.command()(reduce.cut)
app.command()(reduce.snapshot)
app.command()(alter.alter)
app.command()(search.search)
app.command()(script.script)
app.command()(info.info)
app.command()(verify.verify)
app.command(context_settings=gdb.CONTEXT_SETTINGS)(gdb.gdb)
app.command()(doctor.doctor)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"backslice {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Record one run of a C or C++ program, then debug it forward and backward."""


def main() -> int:
    collect_garbage_rarely()
    try:
        app(prog_name="backslice")
    except (KeyboardInterrupt, Cancelled):
        return 128 + signal.SIGINT
    except BacksliceError as error:
        report_error(str(error))
        return EXIT_ERROR
    except OSError as error:
        report_error(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        return EXIT_ERROR
    finally:
        _drop_unwritable_output()
    return 0


def _drop_unwritable_output() -> None:
    """Keeps Python from complaining as it exits, when the reader of stdout has gone."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
