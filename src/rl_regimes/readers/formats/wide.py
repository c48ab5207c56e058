"""Reads a table of games by algorithms, with either one along the top."""

from pathlib import Path

from rl_regimes.plugins import Hints, Reader, Table, file_by_file
from rl_regimes.readers.tables.sheets import TABLE_FILES, read_sheets
from rl_regimes.readers.tables.wide import wide_table
from rl_regimes.utils.errors import Problems


def _read(path: Path, hints: Hints) -> Table:
    problems = Problems()
    table = wide_table(read_sheets(path, hints.sheet), hints, problems)
    problems.raise_any()
    return table


READER = Reader(
    name="wide",
    summary="A table of games by algorithms, as papers print them",
    patterns=TABLE_FILES,
    read=file_by_file(_read),
    takes=("sheet", "decimal"),
)
