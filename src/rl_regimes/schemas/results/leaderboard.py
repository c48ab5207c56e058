"""What `leaderboard` returns."""

from pydantic import Field

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.evidence import Evidence
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.schemas.display import ShownInNotebooks
from rl_regimes.utils.text import count, listing, printable


class Estimate(Model):
    """A figure with its 95% stratified bootstrap interval. Null where the runs cannot give a figure."""

    value: float | None = None
    """The point estimate."""
    low: float | None = None
    """The 2.5th percentile of the resamples."""
    high: float | None = None
    """The 97.5th percentile of the resamples."""
    sem: float | None = None
    """The standard deviation of the resamples."""


class TaskScore(Model):
    mean: float
    """Raw, not normalised."""
    runs: int | None
    """Null for a published mean."""
    sem: float | None = None
    """The runs' sample standard deviation over the root of their number. Null without two runs."""


class Row(Model):
    algorithm: str
    source: str
    """The submission or table that it came from."""
    reference: str | None = None
    """The reference from which that source borrowed it."""
    label: str
    """The algorithm, with its source where the board has two of that name."""
    rank: int | None
    """Equal values share a rank. Null for an entry that cannot be ranked; the notes say why."""
    rank_change: int | None = None
    """Places gained since the board's `compared_with`, among the entries ranked on both."""
    metrics: dict[str, Estimate]
    evidence: Evidence
    capacity: Capacity | None
    tasks: dict[str, TaskScore]
    """Without those on which a run failed."""
    missing_tasks: tuple[str, ...]
    failed_seeds: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """By task. An entry with any has no rank and no metrics."""


class Board(Model):
    regime: str
    family: str
    budget_steps: int | None
    trial_of: str | None
    custom_regime: bool
    suite: str
    custom_suite: bool
    tasks: tuple[str, ...]
    reference_table: str
    conditions: Conditions
    """Those that every run states alike."""
    assumed_conditions: Conditions
    """The regime's defaults for the lesser conditions that no run states."""
    compared_with: str | None = None
    """The next smaller regime of the family."""
    rows: tuple[Row, ...]
    notes: tuple[str, ...]


class Leaderboard(Model, ShownInNotebooks):
    metric: str
    """The one that ranks the rows."""
    seed: int
    resamples: int
    boards: tuple[Board, ...]

    def __repr__(self) -> str:
        boards = listing((f"{board.regime} ({count(len(board.rows), 'row')})" for board in self.boards), most=4)
        return printable(f"<Leaderboard by {self.metric}: {boards or 'no boards'}>")
