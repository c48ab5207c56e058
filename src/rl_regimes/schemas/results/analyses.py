"""What the `analyze` commands return."""

from typing import Literal

from pydantic import Field

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.display import ShownInNotebooks
from rl_regimes.schemas.results.claims import Gain
from rl_regimes.schemas.results.leaderboard import Estimate

Unit = Literal["step", "iteration"]


class Labelled(Model, ShownInNotebooks):
    namesakes: dict[str, str] = Field(default_factory=dict)
    """The algorithm of each entry whose label also names its source, because another source has one of that name."""


class Analysis(Labelled):
    metric: str
    higher_is_better: bool
    seed: int
    resamples: int
    notes: tuple[str, ...] = ()


class Section(Model):
    """The part of an analysis that is about one board."""

    regime: str
    suite: str
    reference_table: str
    notes: tuple[str, ...]


class Standing(Model):
    algorithm: str
    estimate: Estimate
    rank: int
    best_rank: int | None
    """With `worst_rank`, a 95% bootstrap interval of the rank. Null unless every entry has 3 runs on each task."""
    worst_rank: int | None


class Stage(Section):
    """A ranking: of a regime, or of one point of its curves."""

    name: str
    standings: tuple[Standing, ...]


class Reversal(Model):
    ahead_before: str
    ahead_after: str
    before: Estimate
    """ahead_before - ahead_after, at the earlier stage."""
    after: Estimate
    """The same difference at the later one."""
    p_value: float | None
    """The larger of the two ends' two-sided bootstrap p-values, adjusted by Holm's method for every pair compared."""
    at_resolution: bool = False
    """Whether no resample went against it, so that `p_value` is an upper bound."""
    significant: bool | None
    """Whether `p_value` is 0.05 or less. Null where the runs give no interval."""


class Shift(Model):
    """From one stage to a later one, among the algorithms that are in both."""

    before: str
    after: str
    pairs: int
    kendall_tau: float | None
    """Tau-b. Null where every pair ties at one end."""
    reversals: tuple[Reversal, ...]
    left_out: tuple[str, ...]
    """The entries that are at one end only."""


class Crossing(Model):
    """Two aggregate learning curves that change places."""

    regime: str
    ahead_at_end: str
    behind_at_end: str
    times: int
    last_behind_at: float
    """The last point at which `ahead_at_end` is behind."""
    ahead_from: float
    """The next point at which it is ahead."""
    until: float
    """The last point that every run of both reaches, which is the end that is meant."""
    unit: Unit


class RankAnalysis(Analysis):
    test_resamples: int
    """Behind p-values, differences and rank intervals. Many pairs need more than `resamples`."""
    stages: tuple[Stage, ...]
    shifts: tuple[Shift, ...]
    crossings: tuple[Crossing, ...]


class GainRow(Gain):
    probability_of_improvement: Estimate
    """That a run of the algorithm beats a run of the rival on a task drawn at random. A tie counts half."""


class GainSection(Section):
    algorithm: str
    estimate: Estimate
    rows: tuple[GainRow, ...]


class GainAnalysis(Analysis):
    sections: tuple[GainSection, ...]


class CapacityRow(Model):
    algorithm: str
    rank: int
    estimate: Estimate
    capacity: Capacity


class CapacitySection(Section):
    rows: tuple[CapacityRow, ...]


class CapacityAnalysis(Analysis):
    sections: tuple[CapacitySection, ...]


class Arrival(Model):
    """When one curve first is at the level."""

    by: float | None
    """That point. Null if it is not reached."""
    not_by: float | None
    """The point before it, or the curve's last if it is not reached. Null if the curve starts at the level."""


class Reach(Model):
    algorithm: str
    overall: Arrival
    tasks: dict[str, Arrival]


class EfficiencySection(Section):
    algorithm: str
    """Whose level is to be reached."""
    level_from: str
    """The regime, or the point of its curves, at which that level is taken."""
    level: float
    task_levels: dict[str, float]
    """Raw mean scores."""
    unit: Unit
    rows: tuple[Reach, ...]

    @property
    def last_point(self) -> float:
        """The latest that any arrival names."""
        arrivals = (each for row in self.rows for each in (row.overall, *row.tasks.values()))
        return max((each.by or each.not_by or 0 for each in arrivals), default=0)


class EfficiencyAnalysis(Analysis):
    sections: tuple[EfficiencySection, ...]


class Placing(Model):
    estimate: Estimate
    rank: int


class Spread(Model):
    """Of a figure over random subsets of the same size."""

    low: float
    """The 2.5th percentile."""
    high: float
    """The 97.5th percentile."""
    share_below: float
    """The share of them on which it is lower than on the chosen subset. A tie counts half."""


class SuiteRow(Model):
    algorithm: str
    subset: Placing
    full: Placing
    rest: Placing
    random_subsets: Spread


class SuiteSection(Section):
    """`suite` is the full set."""

    subset: str
    subset_tasks: tuple[str, ...]
    rest_tasks: tuple[str, ...]
    rows: tuple[SuiteRow, ...]
    tau_with_full: float | None
    """Kendall's tau-b between the subset's ranking and the full set's."""
    tau_with_rest: float | None
    random_tau_with_full: Spread | None


class Atari5Estimate(Model):
    """Of the 57-game median, from five games."""

    regime: str
    algorithm: str
    estimate: Estimate
    reference_table: str


class SuiteAnalysis(Analysis):
    sections: tuple[SuiteSection, ...]
    atari_5: tuple[Atari5Estimate, ...]
    """For every entry that has those games."""


class Trace(Model):
    """One entry's line, with its band."""

    algorithm: str
    at: tuple[float, ...]
    values: tuple[float, ...]
    low: tuple[float, ...] | None
    """With `high`, a 95% bootstrap interval at each point. Null where the runs cannot give one."""
    high: tuple[float, ...] | None


class CurveSection(Section):
    unit: Unit | Literal["frame"]
    curves: dict[str, tuple[Trace, ...]]
    """By metric, of normalised scores. Or by task, of raw scores averaged over runs."""


class CurveAnalysis(Labelled):
    per_task: bool
    seed: int
    resamples: int
    sections: tuple[CurveSection, ...]


class Profile(Model):
    algorithm: str
    shares: tuple[Estimate, ...]
    """For each threshold, the share of runs that score above it. Tasks weigh the same."""


class ProfileSection(Section):
    profiles: tuple[Profile, ...]
    curves: tuple[Trace, ...] = ()
    """The same profiles on a fine grid, which spans the thresholds and at least 0 to 1."""


class ProfileAnalysis(Labelled):
    seed: int
    resamples: int
    thresholds: tuple[float, ...]
    sections: tuple[ProfileSection, ...]
