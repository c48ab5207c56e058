"""matplotlib's constrained layout, made repeatable."""

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

DECIMALS = 6
"""The decimals that are kept of each position, which is a fraction of the figure's size."""


class RepeatableLayout(ConstrainedLayoutEngine):
    """A constrained layout with rounded positions.

    The solver's last digits differ between runs, and would otherwise change a PDF's numbers and an SVG's ids.
    """

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        for area in fig.subfigs:
            area.bbox_relative.set_points(_rounded(area.bbox_relative).get_points())
            for text in area.texts:
                x, y = text.get_position()
                text.set_position((round(x, DECIMALS), round(y, DECIMALS)))
        for axes in fig.axes:
            if axes.get_in_layout():
                axes.set_position(_rounded(axes.get_position()))
                axes.set_in_layout(True)  # Setting a position takes the axes out of the layout.


def _rounded(box: Bbox) -> Bbox:
    return Bbox(box.get_points().round(DECIMALS))
