"""How each entry of a figure is told from the others."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rl_regimes.reports.colours import colour_of

DASHES = ("-", "--", ":", "-.", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)))
MARKERS = "osD^vP<X>*hp"
INK, FAINT = "#444444", "#d9d9d9"


class Look(NamedTuple):
    colour: str
    variant: int = 0
    """How many before it have that colour."""

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": DASHES[self.variant % len(DASHES)]}

    def point(self, *, hollow: bool = False) -> dict[str, Any]:
        face = "white" if hollow else self.colour
        marker = MARKERS[self.variant % len(MARKERS)]
        return {"color": self.colour, "linestyle": "none", "marker": marker, "markerfacecolor": face}


def looks_of(labels: Iterable[str], algorithms: Mapping[str, str]) -> dict[str, Look]:
    """`algorithms` are by label, where the two differ. Variants go by name, so a change of rank does not move them."""
    colours = {label: colour_of(algorithms.get(label, label)) for label in labels}
    variants, taken = {}, Counter[str]()
    for label in sorted(colours):
        variants[label] = taken[colours[label]]
        taken[colours[label]] += 1
    return {label: Look(colour, variants[label]) for label, colour in colours.items()}
