"""Figures for a paper. matplotlib is slow to import, so this module and `files` leave it until one is drawn."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rl_regimes.reports.figures.files import check_figure_file, save
from rl_regimes.schemas.results.analyses import Analysis, CurveAnalysis, ProfileAnalysis
from rl_regimes.schemas.results.leaderboard import Leaderboard
from rl_regimes.schemas.results.theory import Counterexample, RegretBounds, SampleBounds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plottable: TypeAlias = (
    Leaderboard | Analysis | CurveAnalysis | ProfileAnalysis | RegretBounds | Counterexample | SampleBounds
)


def plot(result: Plottable, file: str | os.PathLike[str] | None = None) -> "Figure":
    """The matplotlib figure of what `leaderboard`, or a function of `analyze` or `theory`, returned.

    With `file`, it is also saved as PDF, SVG or PNG, in the same bytes for the same result.
    """
    from rl_regimes.reports.figures.drawing import draw, house_style

    if file is not None:
        check_figure_file(Path(file))
    with house_style():
        figure = draw(result)
        if file is not None:
            save(figure, Path(file))
    return figure
