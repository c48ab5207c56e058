"""DataFrames and dicts of arrays, in and out. pandas is imported only to make a DataFrame."""

import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeGuard, TypeVar

import numpy as np
from numpy.typing import NDArray

from rl_regimes.analysis.boards.entry import normalise
from rl_regimes.analysis.boards.integrity import duplicates, failures_in_words
from rl_regimes.plugins import Conditions, Hints, Table
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.importing.overrides import with_hints
from rl_regimes.readers.submissions.contents import Contents, bare_contents, tidy_or_wide_table
from rl_regimes.readers.tables.matrices import matrix_table
from rl_regimes.readers.tables.sheets import Record, Sheet
from rl_regimes.schemas.submission import Benchmark, Result, Submission
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key

if TYPE_CHECKING:
    from pandas import DataFrame

Item = TypeVar("Item")

_KEYWORDS = {
    r"add --raw, or --normalised TABLE": "pass normalised=False, or normalised=TABLE",
    r"add --task for each.*": "pass tasks=[...], in their order.",
    r"--rows (\w+)": r'rows="\1"',
    r"--no-percent": "percent=False",
    r"--percent(?= if)": "percent=True",
    r"(?<!and )--normalised": "normalised",
}
"""The arguments that stand here for the flags of `regimes import`."""


def is_frame(source: object) -> TypeGuard["DataFrame"]:
    """Whoever holds one has imported pandas already."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame)


def frame_contents(
    frame: "DataFrame",
    registry: Registry,
    *,
    normalised: str | Literal[False] | None = None,
    percent: bool | None = None,
    name: str = "DataFrame",
) -> Contents:
    """A tidy or a wide table. `normalised` names the scores' reference table; False vouches that they are raw."""

    def read(hints: Hints) -> Table:
        problems = Problems()
        table = tidy_or_wide_table([_sheet(frame, name)], hints, problems)
        problems.raise_any()
        return table

    return _contents(read, _hints(registry, normalised, percent), name)


def array_contents(
    arrays: Mapping[str, Any],
    registry: Registry,
    *,
    tasks: Sequence[str] = (),
    normalised: str | Literal[False] | None = None,
    percent: bool | None = None,
    rows: Literal["runs", "tasks"] | None = None,
    name: str = "arrays",
) -> Contents:
    """{algorithm: {task: runs}}, or {algorithm: runs x tasks}, which needs `tasks` and `normalised`.

    `rows` says which way round a square matrix is. One more axis holds a curve's checkpoints.
    """
    if rows not in (None, "runs", "tasks"):
        raise InputError(unknown_name("rows", "axis", str(rows), ["runs", "tasks"]))
    names = [tasks] if isinstance(tasks, str) else list(map(str, tasks))
    hints = replace(_hints(registry, normalised, percent), tasks=names, rows=rows)
    return _contents(lambda hints: matrix_table(arrays, name, hints), hints, name)


def _hints(registry: Registry, normalised: str | bool | None, percent: bool | None) -> Hints:
    families = [family for family in registry.families.values() if family.tasks]
    if normalised is True:
        fix = f"name it: {listing((repr(name) for family in families for name in family.tables), 'or')}."
        raise InputError(Problem("normalised", "True does not say by which table.", fix))
    return Hints(raw=normalised is False, normalised=normalised or None, percent=percent, families=families)


def _contents(read: Callable[[Hints], Table], hints: Hints, name: str) -> Contents:
    try:
        return bare_contents(Path(name), with_hints(read(hints), hints))
    except InputError as error:
        problems = [Problem(each.where.removeprefix("--"), each.cause, _in_python(each.fix)) for each in error.problems]
        raise InputError(*problems) from None


def _in_python(fix: str) -> str:
    for flag, keyword in _KEYWORDS.items():
        fix = re.sub(flag, keyword, fix)
    return fix


def _sheet(frame: "DataFrame", name: str) -> Sheet:
    """A row's line is its position, from 0. An index is read as columns, unless it only numbers the rows."""
    if frame.columns.nlevels > 1:
        raise InputError(Problem(name, "its columns have several levels.", "flatten them, or pass a tidy DataFrame."))
    index = frame.index.to_frame(index=False)
    levels = [i for i, level in enumerate(frame.index.names) if level or index.dtypes.iloc[i].kind not in "iu"]
    levels = [i for i in levels if frame.index.names[i] not in list(frame.columns)]
    header = [*(frame.index.names[i] or "" for i in levels), *frame.columns]
    columns = [*(index.iloc[:, i] for i in levels), *(frame.iloc[:, i] for i in range(frame.shape[1]))]
    texts = [["" if gap else str(x).strip() for x, gap in zip(c.tolist(), c.isna(), strict=True)] for c in columns]
    records = [Record(-1, [str(cell).strip() for cell in header])]
    records += [Record(place, list(cells)) for place, cells in enumerate(zip(*texts, strict=True)) if any(cells)]
    return Sheet(name, records.__iter__)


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


def _rows(result: Result, benchmark: Benchmark, curves: bool) -> Iterator[dict[str, object]]:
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


def _only_benchmark(submission: Submission) -> Benchmark:
    benchmark, *others = submission.benchmarks.values()
    if others:
        raise InputError(Problem("regime", "there are several.", f"name {listing(submission.benchmarks, 'or')}."))
    return benchmark


def _columns(benchmark: Benchmark, algorithm: str) -> list[list[Result]]:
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
