"""The colours, dashes and markers that tell the entries of a figure apart."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rl_regimes.reports.colours import colour_of

DASHES = ("-", "--", ":", "-.", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)))
MARKERS = "osD^vP<X>*hp"
INK, FAINT = "#444444", "#d9d9d9"


class EntryStyle(NamedTuple):
    """The appearance of one entry's lines and points."""

    colour: str
    variant: int = 0
    """The index of the dash pattern and the marker, which tell entries of the same colour apart."""

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": DASHES[self.variant % len(DASHES)]}

    def point(self, *, hollow: bool = False) -> dict[str, Any]:
        face = "white" if hollow else self.colour
        marker = MARKERS[self.variant % len(MARKERS)]
        return {"color": self.colour, "linestyle": "none", "marker": marker, "markerfacecolor": face}


def entry_styles(labels: Iterable[str], algorithms: Mapping[str, str]) -> dict[str, EntryStyle]:
    """Return a style for each label. `algorithms` gives the algorithm of each label that differs from it.

    Entries of one colour get their variants in alphabetical order, so a change of rank does not change their styles.
    """
    colours = {label: colour_of(algorithms.get(label, label)) for label in labels}
    variants, taken = {}, Counter[str]()
    for label in sorted(colours):
        variants[label] = taken[colours[label]]
        taken[colours[label]] += 1
    return {label: EntryStyle(colour, variants[label]) for label, colour in colours.items()}
