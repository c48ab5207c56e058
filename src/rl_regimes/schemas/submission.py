"""A submission after it has been read, with every score as a `Result` and every name resolved."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.evidence import EVIDENCE_LEVELS, Evidence
from rl_regimes.schemas.definitions.families import DECLARED_FAMILIES, Requirements
from rl_regimes.schemas.definitions.regime import (
    DIVIDING_CONDITIONS,
    SHARED_CONDITIONS,
    Conditions,
    ReferenceTable,
    Regime,
    Suite,
)
from rl_regimes.schemas.display import ShownInNotebooks
from rl_regimes.schemas.files.manifest import AlgorithmEntry, Manifest, PinnedSubmission, is_at_least
from rl_regimes.schemas.files.run import Run
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing, printable

CORE_ALGORITHMS = Requirements().core
UNSTATED_REGIME = "unstated"

Kind = Literal["submission", "table", "plan"]


class Curve(NamedTuple):
    """A run's learning curve, in raw scores."""

    at: tuple[float, ...]
    """The steps or iterations, in rising order."""
    scores: tuple[float, ...]
    unit: Literal["step", "iteration"] = "step"


class Failure(NamedTuple):
    """Why a run has no score."""

    cause: str
    log: str | None
    """The file with the run's traceback, if the submission has it."""
    declared: bool = False
    """Whether a table's row gave the failure, and not a record of the harness."""


@dataclass(frozen=True)
class Reading:
    """How the caller asked for a source's tables to be read."""

    where: Mapping[str, str] = field(default_factory=dict)
    """The value that a row must have in each of these columns, to be read."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """The new name of each of these algorithms and tasks."""
    cut_at_budget: bool = False
    """Whether each learning curve is cut at its regime's budget."""


AS_WRITTEN = Reading()


@dataclass(frozen=True, slots=True)
class Result:
    """The raw score of one run, or a published mean of several, whatever file it came from."""

    algorithm: str
    regime: str
    task: str
    seed: str | None
    """The run's seed, or None for a published mean."""
    score: float
    steps: float | None
    """The number of steps that the run trained for, if the source gives it."""
    conditions: Conditions
    source: str
    """The file that the score came from, with the line if it is a table."""
    run: Run | None = None
    """The whole record of a run that the harness measured."""
    curve: Curve | None = None
    reference: str | None = None
    """The reference that the result was borrowed from, or None for the submission's own."""
    planned: bool = False
    """Whether this is a study's run that is yet to be trained, whose score means nothing."""
    planned_settings: tuple[str, ...] = ()
    """The settings that the study gives a planned run, each as `name = value`."""
    failure: Failure | None = None
    """The cause, if the run crashed. The score is then NaN, so that no sum can silently skip it."""
    planned_values: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The settings that the study gives a planned run, as values by name."""
    cut_from_step: int | None = None
    """The number of steps that the run's log went on to, if its curve was cut at the budget."""

    @property
    def imported(self) -> bool:
        """Whether the score came from a table, and not from a run that the harness measured or planned."""
        return not (self.run or self.planned or (self.failure and not self.failure.declared))

    def __str__(self) -> str:
        seed = "" if self.seed is None else f", seed {self.seed}"
        return f"{self.algorithm} on {self.task}{seed}"

    def __repr__(self) -> str:
        outcome = "failed" if self.failure else "planned" if self.planned else f"score {self.score:g}"
        return printable(f"<Result {self} in {self.regime}: {outcome}>")


@dataclass(frozen=True)
class BorrowedBaseline:
    """An algorithm that a reference can lend in one regime."""

    reference: str
    algorithm: str
    entry: AlgorithmEntry
    """The algorithm's section of the reference's manifest."""
    conditions: frozenset[Conditions]
    regime: Regime | None = None
    """The regime as the reference defines it, whose settings the algorithm was trained with."""

    def differences(self, borrower: "RegimeRuns", names: Iterable[str] = DIVIDING_CONDITIONS) -> list[str]:
        """Describe each of these conditions in which the baseline is known to differ from the borrower's own runs."""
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
    """The outcome of emulating a run's stored episodes again."""

    episodes: int = 0
    faults: tuple[str, ...] = ()
    obstacle: str | None = None
    """The reason why the replay could not be tried, or why episodes that did not reproduce may still be honest."""
    proves_score: bool = False
    """Whether every episode behind the run's score was replayed, and none is at fault."""
    unreproduced: bool = False
    """Whether an episode was tried and did not reproduce, for a reason that the `obstacle` may explain."""
    in_version_1: "ReplayCheck | None" = None
    """The outcome by protocol 1.0, if it differs. That version accepts what a run says of its machine as an excuse."""


@dataclass(frozen=True)
class RegimeRuns:
    """One submission's results in one regime, with the suite of tasks and the table that normalises them."""

    name: str
    regime: Regime | None
    """The regime's definition, or None if a table names no regime."""
    custom_regime: bool
    suite: Suite
    custom_suite: bool
    reference: ReferenceTable
    declared_conditions: Conditions
    results: tuple[Result, ...]
    """The submission's own results, then the borrowed ones."""
    standard_capacity: Callable[[str, Iterable[str]], Capacity | None]
    """Given an algorithm and tasks, returns its standard network's capacity on the task where it is largest."""
    loans: Mapping[str, BorrowedBaseline] = field(default_factory=dict)
    """The baselines that were borrowed, by algorithm."""
    refused_loans: tuple[BorrowedBaseline, ...] = ()
    """The baselines that were not borrowed because their conditions are known to differ."""
    requirements: Requirements = field(default_factory=Requirements)
    """The core baselines and the conditions of the regime's family."""

    def __repr__(self) -> str:
        contents = f"{count(len(self.by_algorithm), 'algorithm')}, {count(len(self.results), 'result')}"
        return printable(f"<RegimeRuns {self.name} on {self.suite.name}: {contents}>")

    @property
    def core(self) -> tuple[str, ...]:
        """The family's core baselines, as the submission spells them."""
        return self.requirements.core

    @property
    def protocol_family(self) -> str:
        """The family's name, marked if it is the submission's own and only shares the name of a declared family."""
        family = self.suite.family
        return f"{family} (custom)" if family in DECLARED_FAMILIES and not self.requirements.own_conditions else family

    @cached_property
    def own(self) -> list[Result]:
        """The results that were not borrowed."""
        return [result for result in self.results if not result.reference]

    @cached_property
    def own_conditions(self) -> list[Conditions]:
        """The distinct conditions of the results that were not borrowed."""
        return list(dict.fromkeys(result.conditions for result in self.own))

    @property
    def is_trial(self) -> bool:
        """Whether the regime is a trial: a shortened test of a regime, which does not count as a run of it."""
        return bool(self.regime and self.regime.trial_of)

    @cached_property
    def by_algorithm(self) -> Mapping[str, Mapping[str, list[Result]]]:
        """The results by algorithm, then by task."""
        by_name = grouped(self.results, lambda result: result.algorithm)
        return {name: grouped(results, lambda result: result.task) for name, results in by_name.items()}

    @cached_property
    def assumable_conditions(self) -> Conditions:
        """The regime's defaults for the conditions that a submission need not state."""
        defaults = self.regime.conditions if self.regime else Conditions()
        return defaults.model_copy(update=dict.fromkeys(self.requirements.required_conditions))

    @cached_property
    def changed_conditions(self) -> tuple[str, ...]:
        """The conditions that differ from the regime's defaults, each as `name=value`."""
        defaults = self.regime.conditions.stated() if self.regime else {}
        stated = {
            pair for each in self.own_conditions for pair in each.stated().items() if pair[0] in SHARED_CONDITIONS
        }
        if self.is_trial:  # A trial's name already gives its number of episodes.
            stated = {(name, value) for name, value in stated if name != "eval_episodes"}
        return tuple(sorted(f"{name}={value}" for name, value in stated if defaults and value != defaults.get(name)))

    def has_regime_of(self, other: "RegimeRuns") -> bool:
        """Return whether the two mean the same regime, which their having one name does not show."""
        return (self.regime and self.regime.identity) == (other.regime and other.regime.identity)

    def regime_of(self, algorithm: str) -> Regime | None:
        """Return the regime whose settings the algorithm trained with: its reference's, if it is borrowed."""
        return (algorithm in self.loans and self.loans[algorithm].regime) or self.regime

    def with_assumed(self, conditions: Conditions) -> Conditions:
        """Return the conditions with the regime's defaults filled in, unless they state nothing at all."""
        return conditions.over(self.assumable_conditions) if conditions.stated() else conditions

    def tasks_of(self, algorithm: str) -> set[str]:
        """Return the tasks on which the algorithm has results."""
        return set(self.by_algorithm.get(algorithm, ()))

    def suite_tasks_of(self, algorithm: str) -> set[str]:
        """Return the suite's tasks on which the algorithm has results. Other tasks count toward no rule."""
        return self.tasks_of(algorithm) & set(self.suite.tasks)

    def results_of(self, algorithm: str) -> list[Result]:
        """Return the algorithm's results on every task."""
        return [result for results in self.by_algorithm.get(algorithm, {}).values() for result in results]


@dataclass(frozen=True, eq=False)
class Submission(ShownInNotebooks):
    """The results of one study or score table, with its manifest and the baselines that it borrows.

    `load` and `run` return one, every function that takes a source accepts one, and a plugin's rule receives one.
    It can be pickled, for example to send it to a worker process.
    """

    path: Path
    """The folder or file that was read. For a pack, a bundled reference or data in memory, it is a name."""
    manifest: Manifest
    """The contents of `submission.toml`, with names in their canonical spelling. A bare table gets an empty one."""
    benchmarks: Mapping[str, RegimeRuns]
    """The results of each regime by its name, from the smallest budget to the largest."""
    claimed_suites: Mapping[str, Suite]
    """The suites that claims name, each with the reference table that normalises it."""
    unread_columns: tuple[str, ...] = ()
    """The columns of the score tables that were not recognised."""
    default_regime: str | None = None
    """The regime that the caller gave for table rows that name none."""
    kind: Kind = "submission"
    """The kind of source: a `submission` folder, a bare `table` of scores, or the `plan` in a study file."""
    own_suites: Mapping[str, Suite] = field(default_factory=dict)
    """The suites that the manifest defines."""
    lenders: "Mapping[str, Submission]" = field(default_factory=dict)
    """The references that were found, by the name that their borrowed results carry."""
    spare_packs: "Callable[[], Mapping[str, Submission]]" = field(default=dict)
    """A function that returns the shipped packs that the submission could borrow from and does not."""
    reference_names: tuple[str, ...] = ()
    """The references that the caller named, beyond those in the manifest."""
    reference_folders: tuple[Path, ...] = ()
    """The folders in which pinned references were found."""
    absent_references: tuple[PinnedSubmission, ...] = ()
    """The pinned references that were not found on this machine, so that their baselines are unknown."""
    altered_references: tuple[PinnedSubmission, ...] = ()
    """The pinned references whose folder no longer has the pinned hash."""
    read_again: "Callable[..., Submission] | None" = None
    """For data in memory, a function that reads the same scores with another default regime and `proposes`."""
    unjudged_trials: tuple[str, ...] = ()
    """The trials (shortened tests of a regime) that a check left out because full regimes were present."""
    replays: Mapping[str, ReplayCheck] | None = None
    """The outcome of each measured run's replay, by the result's `source`. None if no replay was asked for."""
    display_names: Mapping[str, str] = field(default_factory=dict)
    """The names that boards print in place of algorithms' ids. Only `paper` sets any."""
    unabridged: "Submission | None" = None
    """The submission as it was before any results were set aside, such as its trials and ablations in a check."""
    reading: Reading = AS_WRITTEN
    """The part of the caller's `where`, `renames` and `cut_at_budget` that applied to this source."""
    reading_notes: tuple[str, ...] = ()
    """Sentences that say what was dropped or overruled when the scores were read."""
    marked_raw: bool = False
    """Whether a table says that its scores are raw, so that they are not questioned."""

    def __repr__(self) -> str:
        contents = f"{count(len(self.algorithms), 'algorithm')}, {count(len(self.results), 'result')}"
        return printable(f"<Submission {self.path}: {contents} in {listing(self.benchmarks, most=4)}>")

    @property
    def results(self) -> list[Result]:
        """Every result in every regime, including borrowed ones."""
        return [result for benchmark in self.benchmarks.values() for result in benchmark.results]

    @property
    def failures(self) -> list[Result]:
        """The results of runs that crashed and have not been trained again."""
        return [result for result in self.results if result.failure]

    @cached_property
    def algorithms(self) -> list[str]:
        """The names of the algorithms that have results, including borrowed ones."""
        return list(dict.fromkeys(name for each in self.benchmarks.values() for name in each.by_algorithm))

    @cached_property
    def core(self) -> list[str]:
        """The core baselines of every family that the submission has results in."""
        return list(dict.fromkeys(name for each in self.benchmarks.values() for name in each.core))

    @cached_property
    def subjects(self) -> list[str]:
        """The proposed algorithm, and any other for which a claim is made."""
        names = [self.manifest.proposes, *(claim.algorithm for claim in self.manifest.claims)]
        return list(dict.fromkeys(filter(None, names)))

    @cached_property
    def proposals(self) -> list[str]:
        """The proposed algorithm, and any other beyond the core baselines for which a claim is made."""
        return [name for name in self.subjects if name == self.manifest.proposes or name not in self.core]

    @cached_property
    def studied(self) -> list[str]:
        """The proposals, or every algorithm that was not borrowed if the manifest proposes none."""
        own = (result.algorithm for each in self.benchmarks.values() for result in each.own)
        return self.proposals if self.manifest.proposes else list(dict.fromkeys(own))

    def follows(self, version: str) -> bool:
        """Test whether the submission is judged by a given version of the protocol, or by a later one.

        Args:
            version: A version of the protocol, such as `"2.0"`.

        Returns:
            `True` if the manifest names that version or a later one. A bare table follows the newest version.
        """
        return is_at_least(self.manifest.protocol, version)

    @cached_property
    def judged_replays(self) -> Mapping[str, ReplayCheck]:
        """The outcome of each run's replay, as the submission's version of the protocol reads it."""
        replays = self.replays or {}
        if self.follows("2.0"):
            return replays
        return {source: replay.in_version_1 or replay for source, replay in replays.items()}

    def with_benchmarks(self, change: Callable[[RegimeRuns], RegimeRuns]) -> "Submission":
        """Return a copy of the submission with each regime's runs changed.

        Args:
            change: A function from one regime's runs to their replacement.

        Returns:
            The new submission. This one is left as it is.
        """
        return replace(self, benchmarks={name: change(each) for name, each in self.benchmarks.items()})

    def entry(self, algorithm: str, benchmark: RegimeRuns | None = None) -> AlgorithmEntry:
        """Return what the manifest says about an algorithm.

        Args:
            algorithm: The algorithm's name.
            benchmark: A regime's runs. If they borrow the algorithm, the reference's manifest is used instead.

        Returns:
            The algorithm's section of the manifest, which is empty if there is none.
        """
        if benchmark and algorithm in benchmark.loans:
            return benchmark.loans[algorithm].entry
        return self.manifest.algorithms.get(algorithm) or AlgorithmEntry()

    def section(self, algorithm: str = "NAME") -> str:
        """Return the heading of the TOML section that describes an algorithm, for use in a message.

        Args:
            algorithm: The algorithm's name.

        Returns:
            A heading such as `[algorithms.dqn]`, or `[about.dqn]` for a study file.
        """
        key = algorithm if re.fullmatch(r"[\w-]+", algorithm, re.ASCII) else json.dumps(algorithm, ensure_ascii=False)
        return f"[{'about' if self.kind == 'plan' else 'algorithms'}.{key}]"

    def seeds(self, algorithm: str, benchmark: RegimeRuns) -> int | None:
        """Count an algorithm's seeds in one regime.

        Args:
            algorithm: The algorithm's name.
            benchmark: The regime's runs, from `benchmarks`.

        Returns:
            The fewest finished seeds on any of the suite's tasks that it ran. This is 0 if it ran none, or if every run
            of one task failed. It is None for published means whose number of seeds is not stated.
        """
        by_task, counts = benchmark.by_algorithm.get(algorithm, {}), []
        for task in benchmark.suite_tasks_of(algorithm):
            seeds = {result.seed for result in by_task[task] if not result.failure}
            counts.append(self.entry(algorithm, benchmark).seeds if None in seeds else len(seeds))
        return None if None in counts else min((each or 0 for each in counts), default=0)

    def evidence(self, results: Iterable[Result]) -> Evidence:
        """Return the weakest level of evidence among some results.

        Args:
            results: Results of this submission.

        Returns:
            `declared` if any came from a table or there are none, `replayed` if a replay reproduced every score, and
            otherwise `measured`.
        """
        replays = self.judged_replays

        def level(result: Result) -> Evidence:
            if result.imported:
                return "declared"
            return "replayed" if result.source in replays and replays[result.source].proves_score else "measured"

        return min(map(level, results), key=EVIDENCE_LEVELS.index, default="declared")

    def declared_capacity(self, algorithm: str, benchmark: RegimeRuns, tasks: Iterable[str]) -> Capacity | None:
        """Return the network capacity that the manifest declares for an algorithm.

        Args:
            algorithm: The algorithm's name.
            benchmark: The regime's runs, from `benchmarks`.
            tasks: The tasks to consider for `capacity = "standard"`. The one with the largest network is used.

        Returns:
            The declared capacity, or None if there is none.
        """
        declared = self.entry(algorithm, benchmark).capacity
        return benchmark.standard_capacity(algorithm, tasks) if declared == "standard" else declared

    def capacity(self, algorithm: str, benchmark: RegimeRuns) -> Capacity | None:
        """Return an algorithm's network capacity in one regime.

        Args:
            algorithm: The algorithm's name.
            benchmark: The regime's runs, from `benchmarks`.

        Returns:
            The largest capacity that the harness measured on the suite's tasks, with gaps filled from the manifest.
            None if neither has one.
        """
        tasks = benchmark.suite_tasks_of(algorithm) or benchmark.tasks_of(algorithm) or set(benchmark.suite.tasks)
        measured = largest_measured_capacity(each for each in benchmark.results_of(algorithm) if each.task in tasks)
        declared = self.declared_capacity(algorithm, benchmark, sorted(tasks))
        return measured.over(declared) if measured and declared else measured or declared


def largest_capacity(capacities: Iterable[Capacity]) -> Capacity | None:
    """Return the one that stands for several tasks. A network grows with a task's observations and with its actions."""
    return max(capacities, key=lambda capacity: capacity.parameters or 0, default=None)


def largest_measured_capacity(results: Iterable[Result]) -> Capacity | None:
    return largest_capacity(result.run.capacity for result in results if result.run)
