"""A submission once it has been read: every score as a result, every name resolved."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.evidence import EVIDENCE_LEVELS, Evidence
from rl_regimes.schemas.definitions.regime import (
    DIVIDING_CONDITIONS,
    REQUIRED_CONDITIONS,
    Conditions,
    ReferenceTable,
    Regime,
    Suite,
)
from rl_regimes.schemas.files.manifest import AlgorithmEntry, Manifest, PinnedSubmission
from rl_regimes.schemas.files.run import Run
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing, printable

CORE_ALGORITHMS = ("dqn", "double-q", "dueling", "prioritized", "c51", "qr-dqn", "iqn")
UNSTATED_REGIME = "unstated"

Kind = Literal["submission", "table", "plan"]


class Curve(NamedTuple):
    """A run's raw scores as it trained."""

    at: tuple[float, ...]
    """In rising order."""
    scores: tuple[float, ...]
    unit: Literal["step", "iteration"] = "step"


class Failure(NamedTuple):
    """Why a run has no score."""

    cause: str
    log: str | None
    """The file with its traceback, if the submission has it."""


@dataclass(frozen=True, slots=True)
class Result:
    """The raw score of one run, or a published mean of several, whatever file it came from."""

    algorithm: str
    regime: str
    task: str
    seed: str | None
    """None for a published mean."""
    score: float
    steps: float | None
    """How long it trained, where the source says."""
    conditions: Conditions
    source: str
    """The file, and the line in a table."""
    run: Run | None = None
    curve: Curve | None = None
    reference: str | None = None
    """The reference that lent it, if it is not the submission's own."""
    planned: bool = False
    """A study's run that is yet to be trained. Its score means nothing."""
    planned_settings: tuple[str, ...] = ()
    """What the study sets for it, each as name = value."""
    failure: Failure | None = None
    """Set for a run that crashed. Its score is NaN, so that no sum can pass over it."""

    @property
    def imported(self) -> bool:
        return not (self.run or self.planned or self.failure)

    def __str__(self) -> str:
        seed = "" if self.seed is None else f", seed {self.seed}"
        return f"{self.algorithm} on {self.task}{seed}"

    def __repr__(self) -> str:
        outcome = "failed" if self.failure else "planned" if self.planned else f"score {self.score:g}"
        return printable(f"<Result {self} in {self.regime}: {outcome}>")


@dataclass(frozen=True)
class BorrowedBaseline:
    """An algorithm that a reference offers in one regime."""

    reference: str
    algorithm: str
    entry: AlgorithmEntry
    """What the reference says of it."""
    conditions: frozenset[Conditions]

    def differences(self, borrower: "RegimeRuns", names: Iterable[str] = DIVIDING_CONDITIONS) -> list[str]:
        """Describe each of these conditions in which the offer is known to differ from the borrower's own runs."""
        found = []
        for name in names:
            theirs, ours = (
                sorted({getattr(borrower.with_assumed(each), name) for each in stated} - {None})
                for stated in (self.conditions, borrower.own_conditions)
            )
            if theirs and ours and theirs != ours:
                found.append(f"{name} is {listing(theirs)} there and {listing(ours)} here")
        return found


@dataclass(frozen=True)
class ReplayCheck:
    """What came of emulating a run's stored episodes again."""

    episodes: int = 0
    faults: tuple[str, ...] = ()
    obstacle: str | None = None
    """Why it could not be tried."""
    proves_score: bool = False
    """Whether every episode behind the run's score was replayed, and none is at fault."""


@dataclass(frozen=True)
class RegimeRuns:
    """A regime as one submission ran it: on which suite, and with what results."""

    name: str
    regime: Regime | None
    """None where a table names no regime."""
    custom_regime: bool
    suite: Suite
    custom_suite: bool
    reference: ReferenceTable
    declared_conditions: Conditions
    results: tuple[Result, ...]
    """The submission's own, then those that it borrows."""
    standard_capacity: Callable[[str, Iterable[str]], Capacity | None]
    """The built-in network's figures for a core baseline, on whichever of the tasks has most actions."""
    loans: Mapping[str, BorrowedBaseline] = field(default_factory=dict)
    """By algorithm: the offers that were taken."""
    refused_loans: tuple[BorrowedBaseline, ...] = ()
    """Offers whose conditions are known not to match."""

    def __repr__(self) -> str:
        contents = f"{count(len(self.by_algorithm), 'algorithm')}, {count(len(self.results), 'result')}"
        return printable(f"<RegimeRuns {self.name} on {self.suite.name}: {contents}>")

    @cached_property
    def own(self) -> list[Result]:
        return [result for result in self.results if not result.reference]

    @cached_property
    def own_conditions(self) -> list[Conditions]:
        return list(dict.fromkeys(result.conditions for result in self.own))

    @property
    def is_trial(self) -> bool:
        return bool(self.regime and self.regime.trial_of)

    @cached_property
    def by_algorithm(self) -> Mapping[str, Mapping[str, list[Result]]]:
        """Results by algorithm, then by task."""
        by_name = grouped(self.results, lambda result: result.algorithm)
        return {name: grouped(results, lambda result: result.task) for name, results in by_name.items()}

    @cached_property
    def assumable_conditions(self) -> Conditions:
        """The regime's defaults for what a submission need not state."""
        defaults = self.regime.conditions if self.regime else Conditions()
        return defaults.model_copy(update=dict.fromkeys(REQUIRED_CONDITIONS))

    @cached_property
    def changed_conditions(self) -> tuple[str, ...]:
        """Each as name=value, where it is not the regime's default."""
        defaults = self.regime.conditions.stated() if self.regime else {}
        stated = {pair for each in self.own_conditions for pair in each.stated().items()}
        if self.is_trial:  # Its name already says so.
            stated = {(name, value) for name, value in stated if name != "eval_episodes"}
        return tuple(sorted(f"{name}={value}" for name, value in stated if defaults and value != defaults.get(name)))

    def with_assumed(self, conditions: Conditions) -> Conditions:
        """Nothing is assumed of a table that states nothing."""
        return conditions.over(self.assumable_conditions) if conditions.stated() else conditions

    def tasks_of(self, algorithm: str) -> set[str]:
        return set(self.by_algorithm.get(algorithm, ()))

    def suite_tasks_of(self, algorithm: str) -> set[str]:
        """Tasks outside the suite are held to no rule, so they count toward none."""
        return self.tasks_of(algorithm) & set(self.suite.tasks)

    def results_of(self, algorithm: str) -> list[Result]:
        return [result for results in self.by_algorithm.get(algorithm, {}).values() for result in results]


@dataclass(frozen=True, eq=False)
class Submission:
    path: Path
    manifest: Manifest
    """With names in their canonical spelling. A bare table gets an empty one."""
    benchmarks: Mapping[str, RegimeRuns]
    """The regimes that have results, from the smallest budget to the largest."""
    claimed_suites: Mapping[str, Suite]
    """Those that claims name, each with the reference table that holds for it."""
    unread_columns: tuple[str, ...] = ()
    default_regime: str | None = None
    """The one that was given, on reading, for table rows that name none."""
    kind: Kind = "submission"
    own_suites: Mapping[str, Suite] = field(default_factory=dict)
    """Those that the manifest defines."""
    lenders: "Mapping[str, Submission]" = field(default_factory=dict)
    """The references that were found, by the names that their loans carry."""
    spare_packs: "Callable[[], Mapping[str, Submission]]" = field(default=dict)
    """Returns the packs that it could borrow from and does not."""
    reference_names: tuple[str, ...] = ()
    """The references that were named on reading, beyond the manifest's own."""
    reference_folders: tuple[Path, ...] = ()
    """Where its pinned references were found."""
    absent_references: tuple[PinnedSubmission, ...] = ()
    """Those that were not at hand, so that what they would lend is not known."""
    altered_references: tuple[PinnedSubmission, ...] = ()
    """Those whose folder has another hash."""
    read_again: "Callable[[str | None, str | None], Submission] | None" = None
    """For data with no file behind it: the same scores, with another default regime and `proposes`."""
    unjudged_trials: tuple[str, ...] = ()
    """Those that a check set aside."""
    replays: Mapping[str, ReplayCheck] | None = None
    """By each measured result's source, if a replay was asked for."""

    def __repr__(self) -> str:
        contents = f"{count(len(self.algorithms), 'algorithm')}, {count(len(self.results), 'result')}"
        return printable(f"<Submission {self.path}: {contents} in {listing(self.benchmarks, most=4)}>")

    @property
    def results(self) -> list[Result]:
        return [result for benchmark in self.benchmarks.values() for result in benchmark.results]

    @property
    def failures(self) -> list[Result]:
        """The results of runs that crashed, and have not been trained since."""
        return [result for result in self.results if result.failure]

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.benchmarks.values() for name in each.by_algorithm))

    @cached_property
    def subjects(self) -> list[str]:
        """The proposed algorithm, and any other that a claim is made for."""
        names = [self.manifest.proposes, *(claim.algorithm for claim in self.manifest.claims)]
        return list(dict.fromkeys(filter(None, names)))

    @cached_property
    def proposals(self) -> list[str]:
        """To make a claim for an algorithm beyond the core is to propose it, whatever `proposes` says."""
        return [name for name in self.subjects if name == self.manifest.proposes or name not in CORE_ALGORITHMS]

    @cached_property
    def studied(self) -> list[str]:
        """The proposals. A study of baselines is about all of its own."""
        own = (result.algorithm for each in self.benchmarks.values() for result in each.own)
        return self.proposals if self.manifest.proposes else list(dict.fromkeys(own))

    def with_benchmarks(self, change: Callable[[RegimeRuns], RegimeRuns]) -> "Submission":
        return replace(self, benchmarks={name: change(each) for name, each in self.benchmarks.items()})

    def entry(self, algorithm: str, benchmark: RegimeRuns | None = None) -> AlgorithmEntry:
        """What the manifest says of it, or what its reference says where `benchmark` borrows it."""
        if benchmark and algorithm in benchmark.loans:
            return benchmark.loans[algorithm].entry
        return self.manifest.algorithms.get(algorithm) or AlgorithmEntry()

    def section(self, algorithm: str = "NAME") -> str:
        """Where the submitter would write something of an algorithm."""
        key = algorithm if re.fullmatch(r"[\w-]+", algorithm, re.ASCII) else json.dumps(algorithm, ensure_ascii=False)
        return f"[{'about' if self.kind == 'plan' else 'algorithms'}.{key}]"

    def seeds(self, algorithm: str, benchmark: RegimeRuns) -> int | None:
        """The fewest on a task of the suite. None if that is not stated; 0 if it ran none, or all failed on one."""
        by_task, counts = benchmark.by_algorithm.get(algorithm, {}), []
        for task in benchmark.suite_tasks_of(algorithm):
            seeds = {result.seed for result in by_task[task] if not result.failure}
            counts.append(self.entry(algorithm, benchmark).seeds if None in seeds else len(seeds))
        return None if None in counts else min((each or 0 for each in counts), default=0)

    def evidence(self, results: Iterable[Result]) -> Evidence:
        """The weakest among these."""
        replays = self.replays or {}

        def level(result: Result) -> Evidence:
            if result.imported:
                return "declared"
            return "replayed" if result.source in replays and replays[result.source].proves_score else "measured"

        return min(map(level, results), key=EVIDENCE_LEVELS.index, default="declared")

    def declared_capacity(self, algorithm: str, benchmark: RegimeRuns, tasks: Iterable[str]) -> Capacity | None:
        declared = self.entry(algorithm, benchmark).capacity
        return benchmark.standard_capacity(algorithm, tasks) if declared == "standard" else declared

    def capacity(self, algorithm: str, benchmark: RegimeRuns) -> Capacity | None:
        """What the harness measured, and for the rest what the manifest declares."""
        measured = largest_measured_capacity(benchmark.results_of(algorithm))
        declared = self.declared_capacity(algorithm, benchmark, benchmark.suite.tasks)
        return measured.over(declared) if measured and declared else measured or declared


def largest_measured_capacity(results: Iterable[Result]) -> Capacity | None:
    measured = (result.run.capacity for result in results if result.run)
    return max(measured, key=lambda capacity: capacity.parameters or 0, default=None)
