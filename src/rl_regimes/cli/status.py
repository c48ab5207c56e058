from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.cli.common import EXIT_RUN_FAILED, Format, FormatOption, reporting_errors, show
from rl_regimes.harness.launch.status import status_of
from rl_regimes.reports.text.operations import render_status


def status(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a study.")],
    output: FormatOption = Format.TEXT,
) -> None:
    """Show which of a study's runs are done, running, paused at a checkpoint, waiting and failed."""
    with reporting_errors():
        state = status_of(folder)
    show(state, render_status, output)
    if any(run.state == "failed" for run in state.runs):
        raise typer.Exit(EXIT_RUN_FAILED)
