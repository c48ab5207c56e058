"""The public functions `to_frame` and `to_arrays`, which give a submission's scores to other tools."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from rl_regimes.analysis.boards.entry import normalise
from rl_regimes.analysis.boards.integrity import duplicates, failures_in_words
from rl_regimes.plugins import Conditions
from rl_regimes.schemas.submission import RegimeRuns, Result, Submission
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key

if TYPE_CHECKING:
    from pandas import DataFrame


Item = TypeVar("Item")


def to_frame(submission: Submission, *, curves: bool = False) -> "DataFrame":
    """A tidy table, with a row for each run, or for each point of its curve. It can be loaded again.

    A run that failed has NaN for its score, and its cause under `failure`.
    """
    try:
        import pandas
    except ImportError:
        raise InputError(Problem("pandas", "it is not installed.", "pip install pandas.")) from None
    rows = [row for each in submission.benchmarks.values() for run in each.results for row in _rows(run, each, curves)]
    order = ["algorithm", "regime", "task", "seed", "step", "iteration", "score", "normalised", "reference_table"]
    order += ["failure", "borrowed_from", *Conditions.model_fields]
    return pandas.DataFrame(rows, columns=[name for name in order if any(row.get(name) is not None for row in rows)])


def _rows(result: Result, benchmark: RegimeRuns, curves: bool) -> Iterator[dict[str, object]]:
    scale = benchmark.reference.scores.get(result.task)
    run = {
        "algorithm": result.algorithm,
        "regime": benchmark.regime and benchmark.name,
        "task": result.task,
        "seed": result.seed,
        "reference_table": benchmark.reference.name,
        "failure": result.failure and result.failure.cause,
        "borrowed_from": result.reference,
        **result.conditions.stated(),
    }
    curve = result.curve if curves else None
    for at, score in zip(curve.at, curve.scores, strict=True) if curve else [(result.steps, result.score)]:
        # A log in frames may end inside a step, and a table's steps are whole.
        place = {curve.unit if curve else "step": None if at is None else math.ceil(at)}
        yield run | place | {"score": score, "normalised": normalise(score, scale) if scale else None}


def to_arrays(
    submission: Submission, *, normalised: bool, regime: str | None = None, algorithms: Sequence[str] = ()
) -> dict[str, NDArray[np.float64]]:
    """Each algorithm's runs x tasks, as rliable takes them. The columns are the suite's tasks, in its order."""
    benchmark = _named(submission.benchmarks, "regime", regime) if regime else _only_benchmark(submission)
    tasks, scales, problems, arrays = benchmark.suite.tasks, benchmark.reference.scores, Problems(), {}
    if normalised and (unscaled := [task for task in tasks if task not in scales]):
        cause = f"{benchmark.reference.name} has no scores for {listing(unscaled)}."
        raise InputError(Problem(str(submission.path), cause, "pass normalised=False, or choose another suite."))
    names = {name: name for name in benchmark.by_algorithm}
    for name in [_named(names, "algorithm", each) for each in algorithms] or names:
        with problems.gathered():
            columns = _columns(benchmark, name)
            scores = [[normalise(r.score, scales[r.task]) if normalised else r.score for r in c] for c in columns]
            arrays[name] = np.array(scores, dtype=np.float64).T
    problems.raise_any()
    return arrays


def _named(items: Mapping[str, Item], kind: str, name: str) -> Item:
    found = [item for key, item in items.items() if spelling_key(key) == spelling_key(name)]
    if not found:
        raise InputError(unknown_name(kind, kind, name, items))
    return found[0]


def _only_benchmark(submission: Submission) -> RegimeRuns:
    benchmark, *others = submission.benchmarks.values()
    if others:
        raise InputError(Problem("regime", "there are several.", f"name {listing(submission.benchmarks, 'or')}."))
    return benchmark


def _columns(benchmark: RegimeRuns, algorithm: str) -> list[list[Result]]:
    """Each task's runs, by seed. What would not make an honest matrix is refused."""
    by_task = {task: benchmark.by_algorithm[algorithm].get(task, []) for task in benchmark.suite.tasks}
    results = [result for runs in by_task.values() for result in runs]
    conditions = {result.conditions for result in results}
    fewest, most = (pick(by_task, key=lambda task: len(by_task[task])) for pick in (min, max))
    if failed := failures_in_words(results):
        cause = f"it {failed}."
    elif not by_task[fewest]:
        cause = f"it has no score on {listing(task for task, runs in by_task.items() if not runs)}."
    elif any(result.seed is None for result in results):
        cause = "it has published means, which are not runs."
    elif twice := duplicates(results):
        cause = f"{twice[0][0]} appears twice."
    elif any(one.divided_from(other) for one in conditions for other in conditions):
        cause = "its runs differ in score kind, sticky actions or action set."
    elif len(by_task[fewest]) < len(by_task[most]):
        cause = f"its seed counts are uneven: {len(by_task[fewest])} on {fewest} and {len(by_task[most])} on {most}."
    else:
        return [sorted(runs, key=lambda result: (len(result.seed or ""), result.seed)) for runs in by_task.values()]
    raise InputError(Problem(algorithm, cause, "name the other algorithms, or take a DataFrame, which holds any runs."))
