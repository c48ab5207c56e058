"""Finds the entry that an argument of an analysis names, and explains where it is not ranked."""

from collections.abc import Iterator, Sequence

from rl_regimes.analysis.boards.board_entries import BoardEntries, unranked_problem
from rl_regimes.api.registration import registry
from rl_regimes.utils.errors import InputError, Problem, unknown_name
from rl_regimes.utils.text import listing, spelling_key


def find_label(name: str | None, boards: Sequence[BoardEntries], where: str = "algorithm") -> str:
    """Return the label of the entry that `name` means in any spelling, or of the proposed algorithm."""
    entries = {label: each for board in boards for label, each in board.entries.items()}
    if name is None:
        found = [label for label, each in entries.items() if each.algorithm == each.submission.manifest.proposes]
    else:
        key = spelling_key(registry().algorithm_spellings().get(spelling_key(name), name))
        found = (
            [name]
            if name in entries
            else [label for label, each in entries.items() if spelling_key(each.algorithm) == key]
        )
        if not found:
            raise InputError(unknown_name(where, "algorithm", name, entries))
    if len(found) != 1:
        if name is not None:
            cause = f"{len(found)} sources have an algorithm named {name}."
        else:
            cause = f"no algorithm is named, and the sources propose {len(found) or 'none'}."
        choices = listing(found or entries, "or")
        raise InputError(Problem(where, cause, f"set `{where}` to {choices}.", f"add --{where} with {choices}."))
    require_ranked(where, found[0], boards)
    return found[0]


def require_ranked(where: str, label: str, boards: Sequence[BoardEntries]) -> None:
    """Raise `InputError` with the reasons, if the entry is on some of these boards and is ranked on none."""
    holders = [board for board in boards if label in board.entries]
    if holders and not any(label in board.ranked for board in holders):
        reasons = " ".join(board.why_unranked(label) for board in holders)
        raise InputError(unranked_problem(where, f"{label} cannot be ranked. {reasons}", holders, label))


def notes_on_boards_without(label: str, boards: Sequence[BoardEntries]) -> Iterator[str]:
    """Yield a note for each board that an analysis of this entry leaves out, because it is not ranked there."""
    for board in (board for board in boards if label not in board.ranked):
        others = [other for other in board.entries if other != label]
        consequence = f", so it is not compared with {listing(others)} there" if others else ""
        reason = f" It {board.reason(label)}." if label in board.entries else ""
        yield f"{label} is not ranked on the board {board.name}{consequence}.{reason}"


def namesakes(boards: Sequence[BoardEntries]) -> dict[str, str]:
    """Return the algorithm of each entry whose label also names its source."""
    algorithms = {label: each.algorithm for board in boards for label, each in board.entries.items()}
    return {label: name for label, name in algorithms.items() if spelling_key(label) != spelling_key(name)}
