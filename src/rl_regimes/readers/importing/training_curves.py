"""A log of training episodes as a learning curve, whose last point is the run's score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rl_regimes.plugins import Hints
from rl_regimes.utils.collections import grouped

WINDOWS_PER_RUN = 40
"""That makes DreamerV3's 10,000 frames at 100K steps, and Dopamine's 1M frames at 10M."""


class Episode(NamedTuple):
    end: float
    """How long the run had trained when it ended."""
    score: float


def mean(scores: Sequence[float]) -> float:
    """Unlike `statistics.fmean`, it hands on an overflow for the checker to report."""
    return sum(scores) / len(scores)


def window_steps(hints: Hints, logged_steps: float) -> int:
    """Without a regime, the log's length is rounded to one digit, so that a study's runs get the same window."""
    length = hints.budget_steps or float(f"{logged_steps:.0e}")
    return hints.window_steps or max(round(length / WINDOWS_PER_RUN), 1)


def window_means(episodes: Sequence[Episode], window: int) -> dict[int, float]:
    """At each multiple of `window`, the mean of the episodes that ended since the one before, if any did."""
    by_window = grouped(sorted(episodes), lambda episode: math.ceil(episode.end / window) * window)
    return {end: mean([episode.score for episode in found]) for end, found in by_window.items()}


def training_curve(episodes: Sequence[Episode], window: int) -> dict[int, float]:
    """The last window ends with the last episode, so that it is neither empty nor cut short."""
    end = math.ceil(max(episode.end for episode in episodes))
    earlier = {at: score for at, score in window_means(episodes, window).items() if at < end}
    return earlier | {end: mean([episode.score for episode in episodes if episode.end > end - window])}


def window_note(steps: int) -> str:
    return (
        f"These are training returns. A run's score is the mean of the episodes that ended in its last {steps:,} "
        "steps, and its curve has such a mean for each window of that length (--window-steps)."
    )
