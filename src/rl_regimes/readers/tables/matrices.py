"""Scores in nested mappings and arrays: {algorithm: runs x tasks}, {algorithm: {task: runs}} or {task: runs}."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_regimes.plugins import Hints, Table, TableRow
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import count, listing


def matrix_table(data: Mapping[Any, Any], where: str, hints: Hints, *, name: str | None = None) -> Table:
    """An axis after those is a curve's checkpoints. `name` is the algorithm's, if neither `data` nor `hints` say."""
    problems, rows, notes = Problems(), list[TableRow](), []
    if any(hints.family_of(str(key)) for key in data):
        algorithm = hints.algorithm or name
        if algorithm is None:
            raise InputError(Problem(where, "its keys are tasks.", "put it under a name: {algorithm: {task: runs}}."))
        notes += [] if hints.algorithm else [f"{where} is taken to be named for its algorithm (--algorithm)."]
        return Table(_by_task(data, where, algorithm), notes=notes)
    for key, scores in data.items():
        source = f"{where}[{key!r}]"
        with problems.gathered():
            if isinstance(scores, Mapping):
                rows += _by_task(scores, source, str(key))
                continue
            by_task = zip(hints.tasks, _tasks_first(_numbers(scores, source), source, where, hints), strict=True)
            rows += [row for task, runs in by_task for row in _runs(runs, source, str(key), task)]
            notes = [f"The tasks of a matrix were taken in this order: {', '.join(hints.tasks)}."]
    problems.raise_any()
    return Table(rows, notes=notes)


def _by_task(data: Mapping[Any, Any], where: str, algorithm: str) -> list[TableRow]:
    problems, rows = Problems(), list[TableRow]()
    if not data:
        problems.add(Problem(where, "it has no scores.", "give them, or leave it out."))
    for task, scores in data.items():
        source = f"{where}[{task!r}]"
        with problems.gathered():
            runs = _numbers(scores, source)
            if runs.ndim not in (1, 2):
                raise InputError(
                    Problem(source, f"its shape is {runs.shape}.", "give a list, with a score for each run.")
                )
            rows += _runs(runs, source, algorithm, str(task))
    problems.raise_any()
    return rows


def _runs(runs: NDArray[np.float64], source: str, algorithm: str, task: str) -> Iterator[TableRow]:
    """A run's place stands for its seed."""
    for (run, *checkpoint), score in np.ndenumerate(runs):
        yield TableRow(source, algorithm, task, float(score), str(run), iteration=next(iter(checkpoint), None))


def _numbers(scores: object, source: str) -> NDArray[np.float64]:
    """NumPy by itself would take True, "1" and None for numbers."""
    uneven = "give numbers in rows of one length. For uneven seed counts, use {algorithm: {task: runs}}."
    try:
        if np.ma.is_masked(scores):
            raise InputError(Problem(source, "some of its scores are masked.", uneven))
        array = np.asarray(scores) if isinstance(scores, np.ndarray) else np.array(scores, dtype=object)
        if array.dtype.kind not in "fiu":
            for value in array.reshape(-1):
                if isinstance(value, bool) or not isinstance(value, Real):
                    raise InputError(Problem(source, f"found {value!r:.40} where a number should be.", uneven))
        if array.size == 0:
            raise InputError(Problem(source, "it has no scores.", "give them, or leave it out."))
        return array.astype(np.float64)
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(Problem(source, "it is not an array of numbers.", uneven)) from None


def _tasks_first(matrix: NDArray[np.float64], source: str, where: str, hints: Hints) -> NDArray[np.float64]:
    if matrix.ndim not in (2, 3):
        fix = "give runs x tasks, or runs x tasks x checkpoints. If this is one task's runs, check its name."
        raise InputError(Problem(source, f"its shape is {matrix.shape}.", fix))
    problems, tasks = Problems(), len(hints.tasks)
    if not (hints.raw or hints.normalised):
        tables = listing((name for family in hints.families if family.tasks for name in family.tables), "or")
        fix = f"add --raw, or --normalised TABLE ({tables})."
        problems.add(Problem(where, "a matrix does not say whether its scores are raw or normalised.", fix))
    if not tasks:
        fix = "add --task for each, in order, or --suite S if they are that suite's in alphabetical order."
        problems.add(Problem(where, "a matrix does not name its tasks.", fix))
    elif hints.rows is None and matrix.shape[0] == matrix.shape[1] == tasks > 1:
        cause = "it is square, so its rows may be runs or tasks."
        problems.add(Problem(source, cause, "add --rows runs or --rows tasks."))
    elif matrix.shape[0 if hints.rows == "tasks" else 1] != tasks:
        cause = f"its shape is {matrix.shape}, for {count(tasks, 'task')}."
        problems.add(Problem(source, cause, "name a task for each column, or add --rows tasks if each is a row."))
    problems.raise_any()
    return matrix if hints.rows == "tasks" else matrix.swapaxes(0, 1)
