"""Puts the learning curves of an entry's runs on one axis, interpolating linearly between their points."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rl_regimes.analysis.boards.entry import Entry, normalise
from rl_regimes.schemas.definitions.metric import Floats, Metric, Scores
from rl_regimes.schemas.results.analyses import Unit
from rl_regimes.schemas.submission import Curve, Result
from rl_regimes.utils.text import listing

MOST_POINTS = 1_000
"""The limit on an axis's length. Runs that were each logged at different steps would otherwise make it very long."""


def with_curves(entries: Mapping[str, Entry]) -> tuple[dict[str, Entry], Unit, list[str]]:
    """Return the entries in which every run has a usable curve, the unit of their axis, and a note on the rest."""
    units = {label: _unit(entry.counted) for label, entry in entries.items()}
    unit: Unit = "iteration" if set(units.values()) - {None} == {"iteration"} else "step"
    left_out = [label for label in entries if units[label] != unit]
    note = (
        f"No curves for {listing(left_out)}: each run needs two finite points or more, by {unit}, over a shared span."
    )
    return {label: entry for label, entry in entries.items() if units[label] == unit}, unit, [note] if left_out else []


def _unit(results: Sequence[Result]) -> Unit | None:
    curves = _curves(results)
    usable = len(curves) == len(results) and all(np.isfinite(each.scores).all() for each in curves)
    units = {each.unit for each in curves}
    return units.pop() if usable and len(units) == 1 and len(axis(results)) > 1 else None


def _curves(results: Iterable[Result]) -> list[Curve]:
    return [result.curve for result in results if result.curve]


def axis(results: Iterable[Result], most: int = MOST_POINTS) -> Floats:
    """Return up to `most` of the runs' points, within the span that every run covers, so nothing is extrapolated."""
    axes = {curve.at for curve in _curves(results)}
    points = np.unique(np.concatenate(list(axes))).astype(float)
    points = points[(points >= max(each[0] for each in axes)) & (points <= min(each[-1] for each in axes))]
    return np.take(points, np.linspace(0, len(points) - 1, min(len(points), most)).round().astype(int))


def raw_scores(results: Iterable[Result], points: Floats) -> Floats:
    """Return each run's raw score at each point, as [points, runs]. A best-checkpoint run gives its best so far."""
    columns = []
    for result in results:
        assert result.curve
        best = result.conditions.score_kind == "best_checkpoint"
        columns.append(
            np.interp(
                points, result.curve.at, np.maximum.accumulate(result.curve.scores) if best else result.curve.scores
            )
        )
    return np.array(columns).T


def normalised_scores(entry: Entry, points: Floats) -> Scores:
    """Return normalised scores as [points, all runs], with each task's runs sorted as in `Entry.scores`."""
    scales = entry.reference.scores
    tasks = [
        normalise(raw_scores(runs, points), scales[task]) for task, runs in entry.by_task.items() if task in scales
    ]
    return Scores(
        np.concatenate([np.sort(task) for task in tasks], axis=1), np.array([task.shape[1] for task in tasks])
    )


def aggregate(entry: Entry, metric: Metric, points: Floats) -> Floats:
    """Return the entry's metric at each point, as [points]."""
    return metric.compute(normalised_scores(entry, points))


def covers(entry: Entry, point: float) -> bool:
    return all(curve.at[0] <= point <= curve.at[-1] for curve in _curves(entry.counted))


def as_of(entry: Entry, point: float) -> Entry:
    """Return the entry with each run's score replaced by its score at this point of its curve."""
    scores = raw_scores(entry.counted, np.array([point]))[0]
    return replace(
        entry, results=[replace(run, score=float(score)) for run, score in zip(entry.counted, scores, strict=True)]
    )


def point_name(point: float, unit: Unit) -> str:
    return f"{unit} {point:,.0f}"
