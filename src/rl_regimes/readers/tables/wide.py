"""A wide score table, as papers print them: tasks down the side and algorithms along the top, or the reverse."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from rl_regimes.plugins import Hints, Table, TableRow
from rl_regimes.readers.tables.names import BLANKS, SPREADS, SUMMARIES, parse_name, parse_seed
from rl_regimes.readers.tables.numbers import Notation, looks_numeric
from rl_regimes.readers.tables.sheets import HEADER_WITHIN_ROWS, Record, Sheet, misshapen, the_sheet
from rl_regimes.readers.tables.tidy import COLUMNS, SCORE_FIX, column_meaning
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import count, listing, spelling_key

_SPREAD = re.compile(r"\s*((±|\+/?-|\\pm)\s*[\d.,]+\s*%?|\((±|\+/?-)?[-\d.,%\s]+\)|\[[-\d.,;%\s]+\])$")
_NUMBER_LIKE = re.compile(r"\W*(\d[\W\de]*|nan|inf)", re.IGNORECASE)
_BOLD_NAME = re.compile(r"\*\*(.+)\*\*|\\textbf\{(.+)\}")
_EMPHASIS = re.compile(r"\\(textbf|mathbf|underline)|[{}$*†‡]")
_SEED_HEADING = re.compile(r"(?:seed|run)[\s_-]*(\d+)", re.IGNORECASE)
_YARDSTICKS = {"human", "random"}
_YARDSTICK_TRIMMINGS = {"agent", "average", "avg", "expert", "play", "policy", "record", "score", "uniform", "world"}
_ABOUT_A_ROW = {"actions", "gain", "improvement", "rank"}
_OVER_TASKS = {*SUMMARIES, *SPREADS, *_ABOUT_A_ROW, "gap", "games", "hns", "human", "superhuman", "percentile", "wins"}
_MEASUREMENTS = {"episode", "episodes", "length", "loss", "return", "reward", "score", "time", "timesteps", "value"}


@dataclass(frozen=True)
class _Grid:
    header: Record
    side: int
    """The column that names the rows."""
    wordy: Sequence[int]
    tasks_down: bool

    @property
    def headings(self) -> dict[int, str]:
        """Of the columns that hold scores."""
        others = (self.side, self.seed_column, *self.wordy)
        return {index: cell for index, cell in enumerate(self.header.cells) if cell and index not in others}

    @property
    def remarks(self) -> list[str]:
        """The headings of the columns of words that name neither the rows nor their seeds."""
        return [self.header.cells[index] for index in self.wordy if index not in (self.side, self.seed_column)]

    @property
    def seed_column(self) -> int | None:
        return next((index for index, cell in enumerate(self.header.cells) if column_meaning(cell) == "seed"), None)


class _Cell(NamedTuple):
    source: str
    algorithm: str
    task: str
    seed: str
    text: str


def is_plainly_wide(sheets: Sequence[Sheet], hints: Hints) -> bool:
    """Whether it cannot be a tidy table with other names for its columns, whose headings would pass for algorithms."""
    found = the_sheet(sheets, partial(_grid, hints=hints))
    if found is None:
        return False
    _, grid = found
    rivals = [cell for cell in grid.headings.values() if not _is_no_algorithm(cell)]
    measured = [cell for cell in rivals if column_meaning(cell) in COLUMNS or _MEASUREMENTS & set(_words(cell))]
    return not grid.tasks_down or (bool(rivals) and not measured and not grid.remarks)


def wide_table(sheets: Sequence[Sheet], hints: Hints, problems: Problems) -> Table:
    """The scores that can be read. Each one that cannot is added to `problems`."""
    found = the_sheet(sheets, partial(_grid, hints=hints))
    if found is None:
        fix = "give it one header row, with games down one column and algorithms along the top, or the reverse."
        raise InputError(Problem(sheets[0].where, "it has no row or column of known tasks under one header.", fix))
    sheet, grid = found
    _check_headings(f"{sheet.where}:{grid.header.line}", grid)

    scores, unread, gaps = [], list(filter(None, grid.remarks)), []
    for cell in _cells(sheet, grid, problems):
        if _is_no_algorithm(cell.algorithm):
            unread.append(cell.algorithm)
        elif not hints.family_of(cell.task) and _OVER_TASKS & set(_words(cell.task)):
            unread.append(cell.task)
        elif cell.text.casefold() in BLANKS:
            gaps.append(f"{cell.algorithm} on {cell.task}")
        else:
            scores.append(cell)
    if not scores and not problems:
        raise InputError(Problem(sheet.where, "it has no algorithm's scores.", "head each column with an algorithm."))

    notation = Notation.of((_figure(c.text).rstrip("% ") for c in scores), hints.decimal, semicolons=sheet.semicolons)
    rows = []
    for cell in scores:
        with problems.gathered():
            rows.append(_row(cell, notation, hints))
    notes = [f"{sheet.where} has no score for {listing(gaps)}."] if gaps else []
    if spreads := sum(bool(_SPREAD.search(cell.text)) for cell in scores):
        notes.append(f"What follows the score in {count(spreads, 'cell')}, such as a spread, was not read.")
    return Table(rows, list(dict.fromkeys(unread)), notes)


def _grid(sheet: Sheet, hints: Hints) -> _Grid | None:
    """The first row that names a task is the header, or else lies under it."""
    headers: list[Record] = []
    for record in itertools.islice(sheet.records(), HEADER_WITHIN_ROWS):
        tasks = [index for index, cell in enumerate(record.cells) if hints.family_of(cell)]
        if tasks and tasks != [0] and _is_header(record):
            wordy = [index for index in _wordy_columns(sheet, record) if index not in tasks]
            named = [index for index in wordy if column_meaning(record.cells[index]) == "algorithm"]
            return _Grid(record, (named or wordy)[0], wordy, tasks_down=False) if wordy else None
        if tasks and headers and sum(map(bool, record.cells)) > 1:
            header, side = headers[-1], tasks[0]
            stacked = len(headers) > 1 and sum(map(bool, headers[-2].cells)) > 1 and not any(header.cells[: side + 1])
            return None if stacked else _Grid(header, side, _wordy_columns(sheet, header), tasks_down=True)
        if _is_header(record):
            headers.append(record)
    return None


def _wordy_columns(sheet: Sheet, header: Record) -> list[int]:
    """Those that hold names or remarks: something is written in them, and nothing like a number."""
    body = [cells for line, cells in sheet.records() if line > header.line and cells != header.cells]
    columns = itertools.islice(itertools.zip_longest(*body, fillvalue=""), len(header.cells))
    filled = [[_figure(cell) for cell in column if cell.casefold() not in BLANKS] for column in columns]
    return [index for index, cells in enumerate(filled) if cells and not any(map(_NUMBER_LIKE.fullmatch, cells))]


def _is_header(record: Record) -> bool:
    return any(record.cells[1:]) and not any(looks_numeric(_figure(cell).rstrip("% ")) for cell in record.cells)


def _check_headings(where: str, grid: _Grid) -> None:
    names = [cell for cell in grid.headings.values() if not _is_no_algorithm(cell)]
    keys = list(map(spelling_key, names))
    if twice := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(Problem(where, f"the columns {listing(twice)} mean the same.", "give each its own name."))
    if tidy := [name for name in names if column_meaning(name) in COLUMNS]:
        cause = f"a wide table has no column {listing(tidy, 'or')}."
        raise InputError(Problem(where, cause, "read it with `regimes import tidy`, or remove that column."))


def _cells(sheet: Sheet, grid: _Grid, problems: Problems) -> Iterator[_Cell]:
    headings, seed_column = grid.headings, grid.seed_column
    width = max(grid.side, *(index for index, cell in enumerate(grid.header.cells) if cell)) + 1
    first = min([grid.side, *headings])  # Before it there may be an index.
    unnamed = [i for i in range(first, width) if i != grid.side and not any(grid.header.cells[i : i + 1])]
    for line, cells in sheet.records():
        source = f"{sheet.where}:{line}"
        if line <= grid.header.line or cells == grid.header.cells or _is_caption(cells):
            continue
        if problem := misshapen(source, cells, width):
            problems.add(problem)
        elif stray := [cells[index] for index in unnamed if cells[index]]:
            problems.add(Problem(source, f"{stray[0]!r:.40} is in a column with no heading.", "name it or remove it."))
        else:
            name, seed = cells[grid.side], "" if seed_column is None else cells[seed_column]
            for index, heading in headings.items():
                algorithm, task = (heading, name) if grid.tasks_down else (name, heading)
                yield _Cell(source, algorithm, task, seed, cells[index])


def _is_caption(cells: Sequence[str]) -> bool:
    """Words alone in a row. A lone number is none, and nor is a row that is split by the wrong mark."""
    return not any(cells[1:]) and not looks_numeric(cells[0]) and not re.search(r"[,;\t]-?\d", cells[0])


def _row(cell: _Cell, notation: Notation, hints: Hints) -> TableRow:
    algorithm, seed, figure = cell.algorithm, cell.seed or hints.seed or "", _figure(cell.text)
    if run := _SEED_HEADING.fullmatch(algorithm):
        if not hints.algorithm:
            cause = "its scores are by seed, and it does not say their algorithm."
            raise InputError(Problem(cell.source.rpartition(":")[0], cause, "use `regimes import wide --algorithm`."))
        algorithm, seed = hints.algorithm, run[1]
    try:
        score = notation.number(figure.rstrip("% ") if hints.percent else figure)
    except ValueError as error:
        cause = f"the score {cell.text!r:.60} of {cell.algorithm} on {cell.task} {error}."
        raise InputError(Problem(cell.source, cause, SCORE_FIX)) from None
    try:
        return TableRow(cell.source, _name(algorithm), _name(cell.task), score, parse_seed(seed))
    except ValueError as error:
        raise InputError(Problem(cell.source, f"a name in the row {error}.", "mend the row, or delete it.")) from None


def _name(cell: str) -> str:
    """A heading may be in bold, or wrapped inside its cell."""
    bold = _BOLD_NAME.fullmatch(cell)
    return parse_name(" ".join((bold[1] or bold[2] if bold else cell).split()))


def _figure(text: str) -> str:
    """The score alone, without bold type, a footnote's mark or a spread."""
    plain = _EMPHASIS.sub("", text).strip()
    return _SPREAD.sub("", plain) or plain


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold())


def _is_no_algorithm(name: str) -> bool:
    """`Human`, `Random agent`, `Mean` and `DQN std` are none. `Random Ensemble Mixture` and `Averaged-DQN` are."""
    words = [word for word in _words(name) if word != "textbf"]
    if not words:
        return False
    is_yardstick = bool(_YARDSTICKS & set(words)) and set(words) <= _YARDSTICKS | _YARDSTICK_TRIMMINGS
    return is_yardstick or set(words) <= {*SUMMARIES, *_ABOUT_A_ROW} or words[-1] in SPREADS
