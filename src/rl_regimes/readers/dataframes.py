"""DataFrames and dicts of arrays, in and out. pandas is imported only to make a DataFrame."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

from rl_regimes.plugins import Hints, Table
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.importing.overrides import with_hints
from rl_regimes.readers.submissions.contents import Contents, bare_contents, tidy_or_wide_table
from rl_regimes.readers.tables.matrices import matrix_table
from rl_regimes.readers.tables.sheets import Record, Sheet
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing

if TYPE_CHECKING:
    from pandas import DataFrame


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
