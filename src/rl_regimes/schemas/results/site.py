"""The data that a site shows, ready to be rendered."""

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
    """Return a file name for these names. They are untrusted input, so only their hash goes into a path."""
    return hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    """A submission or table whose entries are on the site."""

    name: str
    """The source's path, as it was given."""
    title: str
    report: Report | None
    """None for quoted aggregates, which cannot be checked."""


@dataclass(frozen=True)
class MeanCurve:
    """The learning curve of one task: the mean, lowest and highest raw score over runs at each point."""

    at: Floats
    mean: Floats
    lowest: Floats
    highest: Floats
    unit: str


@dataclass(frozen=True)
class TaskResults:
    """One entry's results on one task."""

    task: str
    mean: float | None
    """The mean raw score. None if a run failed, or a score is not finite."""
    runs: int | None
    """The number of runs. None for a published mean."""
    failed_runs: int
    normalised: float | None
    in_suite: bool
    curve: MeanCurve | None


@dataclass(frozen=True)
class RegimeResults:
    """One algorithm's results in one regime, under conditions that may share a board."""

    regime: str
    suite: str
    reference_table: str
    evidence: Evidence
    seeds: int | None
    borrowed_from: str | None
    credit: str | None
    """The source of the scores, such as a paper, as the manifest names it."""
    variant: str | None
    conditions: Sequence[Conditions]
    capacity: Capacity | None
    settings: Mapping[str, JsonValue]
    changed_settings: Sequence[str]
    provenance: Mapping[str, str]
    """The observation format, code versions and numerical settings that the runs record."""
    failures: Sequence[tuple[str, str]]
    """The name and the cause of each failed run."""
    command: str | None
    """The command that trains these runs again, if there is one."""
    tasks: Sequence[TaskResults]
    why_unranked: str | None
    """The reason why the entry is not ranked. None if it is ranked."""


@dataclass(frozen=True)
class EntryPage:
    """The page of one algorithm from one source."""

    source: Source
    algorithm: str
    regimes: Sequence[RegimeResults]

    @property
    def stem(self) -> str:
        return file_stem(self.source.name, self.algorithm)

    def on(self, board: Board) -> RegimeResults | None:
        """Return the results that `board` ranks, or None if the board has none of them."""
        for results in self.regimes:
            ranked_here = results.regime == board.regime and not results.why_unranked
            if ranked_here and not any(map(board.conditions.divided_from, results.conditions)):
                return results
        return None


@dataclass(frozen=True)
class RankChart:
    """The chart of how ranks change across the regimes of one family."""

    family: str
    tasks: int
    """The number of tasks that the regimes share."""
    candidates: int
    """The number of entries that ran at two or more budgets. The chart may show fewer."""
    algorithms: Mapping[str, str]
    """The algorithm of each entry that is shown, by label."""
    captions: Mapping[str, str]
    """A caption for each regime, which gives its budget and any unusual kind of score."""
    analyses: Sequence[RankAnalysis]
    """An analysis for each metric that the entries can give."""
    joins: Sequence[str]
    """The source of the scores in each regime, if a line joins entries from different sources."""


@dataclass(frozen=True)
class Site:
    title: str
    leaderboard: Leaderboard
    metrics: Sequence[Metric]
    charts: Sequence[RankChart]
    sources: Sequence[Source]
    entries: Sequence[EntryPage]
    unreadable: Mapping[str, Sequence[Problem]]
    """The problems of each source that could not be read, by the source's name."""
    left_out: Sequence[str]
    """The sources that have no results in the requested regime or on the requested tasks."""
