"""What a site shows, gathered and ready to be drawn."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.evidence import Evidence
from rl_regimes.schemas.definitions.metric import Floats, Metric
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.schemas.results.analyses import RankAnalysis
from rl_regimes.schemas.results.leaderboard import Board, Leaderboard
from rl_regimes.schemas.results.report import Report
from rl_regimes.utils.errors import Problem


def file_stem(*names: str) -> str:
    """Names come from strangers, so only their hash goes into a path."""
    return hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    name: str
    """Its path, as it was given."""
    title: str
    report: Report | None
    """None for quoted aggregates, which cannot be checked."""


@dataclass(frozen=True)
class MeanCurve:
    at: Floats
    mean: Floats
    lowest: Floats
    highest: Floats
    unit: str


@dataclass(frozen=True)
class TaskResults:
    task: str
    mean: float | None
    """Raw. None if a run failed, or a score is not finite."""
    runs: int | None
    """None for a published mean."""
    failed_runs: int
    normalised: float | None
    in_suite: bool
    curve: MeanCurve | None


@dataclass(frozen=True)
class RegimeResults:
    """One entry in one regime, under conditions that may share a board."""

    regime: str
    suite: str
    reference_table: str
    evidence: Evidence
    seeds: int | None
    borrowed_from: str | None
    credit: str | None
    variant: str | None
    conditions: Sequence[Conditions]
    capacity: Capacity | None
    settings: Mapping[str, JsonValue]
    changed_settings: Sequence[str]
    provenance: Mapping[str, str]
    """What its runs record of their observations, their code and their arithmetic."""
    failures: Sequence[tuple[str, str]]
    """Each failed run, and its cause."""
    command: str | None
    tasks: Sequence[TaskResults]
    set_apart: str | None
    """Why it is not ranked."""


@dataclass(frozen=True)
class EntryPage:
    source: Source
    algorithm: str
    regimes: Sequence[RegimeResults]

    @property
    def stem(self) -> str:
        return file_stem(self.source.name, self.algorithm)

    def on(self, board: Board) -> RegimeResults | None:
        ranked = (each for each in self.regimes if each.regime == board.regime and not each.set_apart)
        return next((each for each in ranked if not any(map(board.conditions.divided_from, each.conditions))), None)


@dataclass(frozen=True)
class RankChart:
    """One family's ranks across its regimes."""

    family: str
    tasks: int
    candidates: int
    """The entries that are at two budgets. The analyses may follow fewer."""
    algorithms: Mapping[str, str]
    """By label."""
    captions: Mapping[str, str]
    """By regime: its budget, and its kind of score where that is unusual."""
    analyses: Sequence[RankAnalysis]
    """One for each metric that the entries can give."""
    joins: Sequence[str]
    """Whose scores stand in each regime, where a line goes from one source to another."""


@dataclass(frozen=True)
class Site:
    title: str
    leaderboard: Leaderboard
    metrics: Sequence[Metric]
    charts: Sequence[RankChart]
    sources: Sequence[Source]
    entries: Sequence[EntryPage]
    unreadable: Mapping[str, Sequence[Problem]]
    """By source."""
    left_out: Sequence[str]
    """Sources that have nothing in the regime or on the tasks that were asked for."""
