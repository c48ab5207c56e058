"""The --plot option."""

from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.cli.common import reporting_errors
from rl_regimes.reports.figures import Plottable, plot
from rl_regimes.reports.figures.files import check_figure_file


def _checked(file: Path | None) -> Path | None:
    """Check the file's name while the options are parsed, so that a typo does not waste an analysis."""
    if file:
        with reporting_errors():
            check_figure_file(file)
    return file


PlotOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", callback=_checked, help="Also draw the result, as a .pdf, .svg or .png file."),
]


def write_figure(result: Plottable, file: Path | None) -> None:
    if file:
        with reporting_errors():
            plot(result, file)
