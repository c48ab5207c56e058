"""The positions of the marks in the site's charts. They are in percent, so that a chart fits any width."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rl_regimes.schemas.definitions.metric import Floats
from rl_regimes.schemas.results.analyses import RankAnalysis, Reversal
from rl_regimes.schemas.results.site import MeanCurve


@dataclass(frozen=True)
class Axis:
    """A linear scale that includes zero and has round ticks."""

    ticks: Sequence[float]

    @classmethod
    def spanning(cls, values: Iterable[float | None]) -> "Axis":
        known = [0.0, *(value for value in values if value is not None)]
        low, high = min(known), max(known)
        least = (high - low) / 4 or 0.25
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)
        first = math.floor(low / step)
        return cls([index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def at(self, value: float) -> str:
        """Return the position of `value` along the axis, as a CSS percentage."""
        return f"{100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2f}%"


class Link(NamedTuple):
    """One entry's line between two columns of a rank chart, with the row at which it starts and ends."""

    label: str
    start: int
    end: int


class Mark(NamedTuple):
    """The point at which the two lines of a significant reversal cross."""

    across: float
    """The fraction of the way from the left column to the right one."""
    row: float
    reversal: Reversal


def rank_links(analysis: RankAnalysis) -> Iterator[tuple[list[Link], list[Mark]]]:
    """Yield the lines and the marks for each gap between two columns of a rank chart."""
    for before, after in pairwise(analysis.stages):
        ends = {each.algorithm: row for row, each in enumerate(after.standings)}
        links = {
            each.algorithm: Link(each.algorithm, row, ends[each.algorithm])
            for row, each in enumerate(before.standings)
            if each.algorithm in ends
        }
        shifts = (shift for shift in analysis.shifts if (shift.before, shift.after) == (before.name, after.name))
        marks = []
        for reversal in (each for shift in shifts for each in shift.reversals if each.significant):
            falling, rising = links[reversal.ahead_before], links[reversal.ahead_after]
            across = (rising.start - falling.start) / (rising.start - falling.start + falling.end - rising.end)
            marks.append(Mark(across, falling.start + across * (falling.end - falling.start), reversal))
        yield list(links.values()), marks


class Sketch(NamedTuple):
    """A small learning curve as SVG points, in a box of 100 by 100 whose left edge is step 0."""

    line: str
    band: str
    low: float
    high: float


def sketch(curve: MeanCurve) -> Sketch:
    low, high = float(curve.lowest.min()), float(curve.highest.max())

    def points(scores: Floats) -> list[str]:
        heights = 100 * (high - scores) / (high - low) if high > low else np.full(len(scores), 50)
        return [f"{x:.1f},{y:.1f}" for x, y in zip(100 * curve.at / curve.at[-1], heights, strict=True)]

    return Sketch(" ".join(points(curve.mean)), " ".join(points(curve.highest) + points(curve.lowest)[::-1]), low, high)
