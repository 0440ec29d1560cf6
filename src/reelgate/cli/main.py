"""The entry point: the commands, and what an error looks like."""

import errno
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from reelgate import __version__
from reelgate.api.process import take_over_process
from reelgate.cli import data, exchange, gate, insight, operations, output, releases, scoring, service, training
from reelgate.components.common import progress
from reelgate.components.common.errors import DISK_FULL, ReelgateError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(training.demo, training.init, training.retrain),
    *(scoring.evaluate, scoring.predict, insight.explain, insight.study),
    *(releases.models, releases.status, releases.history, releases.audit),
    *(gate.gate, gate.compare),
    *(releases.promote, releases.rollback, releases.shadow, service.serve, service.build),
    *(operations.schedule, operations.push, operations.pull, operations.recover, operations.clean, operations.doctor),
):
    app.command()(command)
app.command("import")(exchange.import_model)
app.command()(exchange.export)
app.add_typer(data.app, name="data")


def _version(asked: bool) -> None:
    if asked:
        output.line(f"reelgate {__version__}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    workspace: Annotated[Path, typer.Option("-C", metavar="DIR", help="The workspace.")] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Retrain, gate and serve deepfake video detectors."""
    context.obj = workspace


def main() -> None:
    take_over_process()
    try:
        app(prog_name="reelgate")
    except ReelgateError as error:
        _fail(str(error))
    except OSError as error:
        if error.errno == errno.ENOSPC:
            _fail(DISK_FULL)
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), trace=True)
    except Exception as error:
        if not output.log_file:
            raise
        _fail(
            f"{type(error).__name__}: {error}\nThis is a fault in reelgate. See {output.log_file}.",
            trace=True,
        )
    finally:
        progress.clear()


def _fail(message: str, trace: bool = False) -> None:
    if trace and output.log_file:
        traceback.print_exc()
    progress.clear()
    progress.say(f"Error: {message}", "red")
    sys.exit(1)
