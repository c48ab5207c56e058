"""What `regimes import` needs from the reader of another tool's files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rl_regimes.plugins.environment import Family
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import listing

_NOT_STATED = Conditions()


@dataclass(frozen=True, slots=True)
class TableRow:
    """A run's score, or one point of its curve. Names are as the file spells them."""

    source: str
    """The file, and the place in it, for messages."""
    algorithm: str
    task: str
    score: float
    seed: str | None = None
    """None for a published mean."""
    regime: str | None = None
    step: int | None = None
    frame: int | None = None
    conditions: Conditions = _NOT_STATED
    iteration: int | None = None
    """Orders a curve's points, and says nothing of how long the run trained."""
    raw: bool = False
    """Whether the score is vouched for as raw, however much it looks normalised."""


@dataclass(frozen=True)
class Table:
    rows: list[TableRow]
    unread_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know of how it was read: whatever was left out, averaged or taken as usual."""

    @staticmethod
    def joined(tables: Sequence["Table"]) -> "Table":
        return Table(
            [row for table in tables for row in table.rows],
            list(dict.fromkeys(name for table in tables for name in table.unread_columns)),
            list(dict.fromkeys(note for table in tables for note in table.notes)),
        )


@dataclass(frozen=True)
class Hints:
    """What the user says of files that cannot say it themselves. Most are the flag of the same name."""

    algorithm: str | None = None
    tasks: Sequence[str] = ()
    """The task of a run's log, or those of a matrix in their order."""
    seed: str | None = None
    regime: str | None = None
    conditions: Conditions = _NOT_STATED
    raw: bool = False
    normalised: str | None = None
    """The reference table by which the scores were normalised. A reader hands them over as they are."""
    percent: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of a tidy table's columns."""
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    rows: Literal["runs", "tasks"] | None = None
    unit: Literal["frames", "steps"] | None = None
    window_steps: int | None = None
    iteration_frames: int | None = None
    first_iteration: int | None = None
    families: Sequence[Family] = ()
    """Those that are installed."""
    budget_steps: int | None = None
    """Of `regime`."""

    def family_of(self, task: str) -> Family | None:
        return next((family for family in self.families if family.task(task)), None)

    def identify(
        self, where: object, *, algorithm: str | None = None, task: str | None = None, seed: str | None = None
    ) -> tuple[str, str, str]:
        """A run's algorithm, task and seed: as its file says, or else as the user does. Asks for any that is left."""
        algorithm, task, seed = algorithm or self.algorithm, task or next(iter(self.tasks), None), seed or self.seed
        if algorithm and task and seed:
            return algorithm, task, seed
        missing = [name for name, found in (("algorithm", algorithm), ("task", task), ("seed", seed)) if not found]
        flags = listing(f"--{name}" for name in missing)
        fix = f"add {flags}, or say how the folders are named, as in --layout '{{algorithm}}/{{task}}_{{seed}}'."
        raise InputError(Problem(str(where), f"it does not say its {listing(missing, 'or')}.", fix))


@dataclass(frozen=True)
class Reader:
    """A format for `regimes import`."""

    name: str
    summary: str
    patterns: Sequence[str]
    """The names of its files, as globs, by which they are found in a folder."""
    read: Callable[[Sequence[Path], Hints], Table]
    """Gets the files of one folder together, as a run may have several. Raises `InputError` for bad input."""
    takes: Collection[str] = ()
    """Which of the hints from `columns` to `first_iteration` it has a use for. The others are refused."""


def file_by_file(read: Callable[[Path, Hints], Table]) -> Callable[[Sequence[Path], Hints], Table]:
    """A `Reader.read` for a format whose files each stand alone."""

    def read_all(files: Sequence[Path], hints: Hints) -> Table:
        problems, tables = Problems(), []
        for path in files:
            with problems.gathered():
                tables.append(read(path, hints))
        problems.raise_any()
        return Table.joined(tables)

    return read_all
