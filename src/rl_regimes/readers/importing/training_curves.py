"""Turns a log of training episodes into a learning curve, whose last point is the run's score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rl_regimes.plugins import Hints
from rl_regimes.utils.collections import grouped

WINDOWS_PER_RUN = 40
"""This gives DreamerV3's window of 10,000 frames at 100K steps, and Dopamine's 1M frames at 10M steps."""


class Episode(NamedTuple):
    end: float
    """How long the run had trained when the episode ended."""
    score: float


def mean(scores: Sequence[float]) -> float:
    """Return the mean. An overflow gives infinity, for the checker to report, where `statistics.fmean` would raise."""
    return sum(scores) / len(scores)


def window_steps(hints: Hints, logged_steps: float) -> int:
    """Return the length of the averaging window, in agent steps.

    Without a regime's budget, the log's length is rounded to one digit, so that similar runs get the same window.
    """
    length = hints.budget_steps or float(f"{logged_steps:.0e}")
    return hints.window_steps or max(round(length / WINDOWS_PER_RUN), 1)


def window_means(episodes: Sequence[Episode], window: int) -> dict[int, float]:
    """Return the mean score of the episodes that ended in each window, by the window's end. Empty ones are omitted."""
    by_window = grouped(sorted(episodes), lambda episode: math.ceil(episode.end / window) * window)
    return {end: mean([episode.score for episode in found]) for end, found in by_window.items()}


def training_curve(episodes: Sequence[Episode], window: int) -> dict[int, float]:
    """Return the window means. The last window ends with the last episode, so it is neither empty nor cut short."""
    end = math.ceil(max(episode.end for episode in episodes))
    earlier = {at: score for at, score in window_means(episodes, window).items() if at < end}
    return earlier | {end: mean([episode.score for episode in episodes if episode.end > end - window])}


def window_note(steps: int) -> str:
    return (
        f"These are training returns. A run's score is the mean of the episodes that ended in its last {steps:,} "
        "steps, and its curve has such a mean for each window of that length (--window-steps)."
    )
