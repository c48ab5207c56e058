"""What a reader found, with what the user said of it. The user may add to a file, but not contradict it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from rl_regimes.plugins import Conditions, Hints, Table, TableRow
from rl_regimes.readers.submissions.normalised import made_raw
from rl_regimes.readers.tables.names import as_text, parse_name, parse_seed
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key

Label = TypeVar("Label")


def with_hints(table: Table, hints: Hints) -> Table:
    """Rows with raw scores, under names that a table can hold."""
    problems, rows, notes = Problems(), table.rows, list(table.notes)
    _check_scale(rows, hints, problems)
    _check_agreement(rows, hints, problems)
    problems.raise_any()
    if hints.normalised:
        rows = list(made_raw(rows, hints.normalised, hints, problems))
        notes.append(f"The scores were turned back into raw ones by the table {hints.normalised}.")
    if hints.iteration_frames and (counted := [row for row in rows if _has_only_iterations(row)]):
        frames, first = hints.iteration_frames, _first_iteration(counted, hints)
        rows = [_in_frames(row, frames, first) for row in rows]
        notes.append(f"Iteration {first} was taken to end at {frames:,} frames (--first-iteration).")
    problems.raise_any()
    return Table(_filled_in(rows, hints), table.unread_columns, notes)


def renamed(table: Table, renames: Mapping[str, str]) -> Table:
    """`renames` gives algorithms' new names by their old ones."""
    present = {spelling_key(name): name for name in {row.algorithm for row in table.rows}}
    if unknown := [old for old in renames if spelling_key(old) not in present]:
        raise InputError(*(unknown_name("--rename", "algorithm", old, sorted(present.values())) for old in unknown))
    new, key = (
        {spelling_key(old): _label(parse_name, name, "--rename") for old, name in renames.items()},
        cache(spelling_key),
    )
    rows = [replace(row, algorithm=new[key(row.algorithm)]) if key(row.algorithm) in new else row for row in table.rows]
    return replace(table, rows=rows)


def _check_scale(rows: Sequence[TableRow], hints: Hints, problems: Problems) -> None:
    if hints.normalised and (hints.raw or any(row.raw for row in rows)):
        problems.add(Problem("--normalised", "the scores are also said to be raw.", "say one or the other."))
    if hints.percent is not None and not hints.normalised:
        problems.add(Problem("--percent", "it is said of normalised scores only.", "add --normalised TABLE."))
    if hints.first_iteration is not None and not hints.iteration_frames:
        problems.add(Problem("--first-iteration", "an iteration's length is not given.", "add --iteration-frames."))


def _check_agreement(rows: Sequence[TableRow], hints: Hints, problems: Problems) -> None:
    def task_id(name: str) -> str | None:
        family = hints.family_of(name)
        return family.task(name) if family else name

    def contradiction(row: TableRow, name: str, found: object, given: object) -> None:
        cause = f"its {name} is {found}, and not {given} as was given."
        problems.add(
            Problem(row.source, cause, "correct the flag, or drop it: flags only add what a file does not say.")
        )

    if (
        hints.algorithm
        and len(names := {spelling_key(name): name for name in sorted({row.algorithm for row in rows})}) > 1
    ):
        cause = f"there are several algorithms, {listing(names.values())}, and --algorithm would make them one."
        problems.add(Problem(rows[0].source, cause, "drop it, and use --rename OLD=NEW to change a name."))
    tasks = set(map(task_id, hints.tasks))
    for task, row in {row.task: row for row in rows}.items():
        if tasks and task_id(task) not in tasks:
            contradiction(row, "task", task, listing(hints.tasks, "or"))
    for seed, row in {row.seed: row for row in rows}.items():
        if hints.seed and _label(parse_seed, seed or "", row.source) != _label(parse_seed, hints.seed, "--seed"):
            contradiction(row, "seed", seed or "blank", hints.seed)
    for regime, row in {row.regime: row for row in rows}.items():
        if hints.regime and regime and spelling_key(regime) != spelling_key(hints.regime):
            contradiction(row, "regime", regime, hints.regime)
    for conditions, row in {row.conditions: row for row in rows}.items():
        for name, given in hints.conditions.stated().items():
            if (found := getattr(conditions, name)) not in (None, given):
                contradiction(row, name, found, given)


def _has_only_iterations(row: TableRow) -> bool:
    return row.iteration is not None and row.step is None and row.frame is None


def _first_iteration(rows: Sequence[TableRow], hints: Hints) -> int:
    if hints.first_iteration is None and all(row.iteration for row in rows):
        fix = "add --first-iteration 0 if iteration k ends after k + 1 of them, as in Dopamine, or 1 if after k."
        raise InputError(Problem(rows[0].source, "there is no iteration 0 to show how they are counted.", fix))
    return hints.first_iteration or 0


def _in_frames(row: TableRow, frames: int, first: int) -> TableRow:
    if row.iteration is None or not _has_only_iterations(row):
        return row
    return replace(row, frame=(row.iteration + 1 - first) * frames, iteration=None)


def _filled_in(rows: Sequence[TableRow], hints: Hints) -> list[TableRow]:
    @cache
    def conditions(stated: Conditions) -> Conditions:
        return stated.over(hints.conditions)

    return [
        replace(
            row,
            algorithm=_label(parse_name, hints.algorithm or row.algorithm, row.source),
            seed=_label(parse_seed, row.seed or "", row.source),
            regime=row.regime or hints.regime,
            conditions=conditions(row.conditions),
            raw=row.raw or hints.raw,
        )
        for row in rows
    ]


def _label(parse: Callable[[str], Label], text: str, where: str) -> Label:
    """As it will be read back from the table that is written."""
    try:
        text.encode()
        return parse(as_text(text.strip()))
    except ValueError as error:
        cause = "is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise InputError(Problem(where, f"the name {text!r:.60} {cause}.", "give it a plain name.")) from None
