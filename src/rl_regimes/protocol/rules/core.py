"""Principle III: core algorithms are included."""

from collections.abc import Iterator, Sequence

from rl_regimes.plugins import Conditions, Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import SEPARATE_FOLDER, completion_command, lendable, must_train_apart
from rl_regimes.protocol.lineage import parent_of
from rl_regimes.schemas.definitions.regime import REQUIRED_CONDITIONS
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, duration, listing


@rule("COR001", principle=3, needs_runs=False)
def core_baseline_missing(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The seven core baselines are in each regime, on the same tasks.

    Why: with little data a simple baseline often beats the methods that were built to replace it.

    Test: `dqn`, `double-q`, `dueling`, `prioritized`, `c51`, `qr-dqn` and `iqn` each have scores, the submission's
    own or a reference's, on every task of the suite that anything was run on.

    Example: a new agent set against Rainbow alone.

    Fix: borrow the pack that the finding names, run the command that it gives, or name a reference that has them.
    """
    yield from _absences(CORE_ALGORITHMS, submission, registry)


@rule("COR002", principle=3, needs_runs=False, about="proposals")
def parent_not_stated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A proposed algorithm says what it builds on, or why it builds on none.

    Why: the worth of a change is its gain over the algorithm that it changes.

    Test: the proposed algorithm has `builds_on`. If that is `"none"`, it also has `builds_on_reason`.

    Example: `proposes = "drq"`, and no `[algorithms.drq]` section.

    Fix: write `builds_on` in its section.
    """
    for proposed in submission.proposals:
        parent, section = parent_of(proposed, submission, registry), submission.section(proposed)
        if parent is None:
            fix, question = f'Add builds_on = "..." to {section}.', f"Which algorithm does {proposed} build on?"
            yield Ruling("unknown", f"What {proposed} builds on is not stated.", fix, question=question)
        elif parent == proposed:
            yield Ruling("fail", f"{proposed} is said to build on itself.", f"Correct builds_on in {section}.")
        elif parent == "none" and not submission.entry(proposed).builds_on_reason:
            message = f"{proposed} builds on none, and no reason is given."
            question = f"Why is no existing algorithm the parent of {proposed}?"
            yield Ruling("unknown", message, f'Add builds_on_reason = "..." to {section}.', question=question)


@rule("COR003", principle=3, needs_runs=False, about="proposals")
def parent_missing(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The algorithm that a proposed one builds on is in each regime, on the same tasks.

    Why: without it, the parent's strength is credited to the change.

    Test: as COR001, for the algorithm named in `builds_on`.

    Example: DrQ is dueling with image augmentation, and is compared with Rainbow's variants but not with dueling.

    Fix: train the parent with everything but the change, or name a reference that has it.
    """
    for proposed in submission.proposals:
        parent = parent_of(proposed, submission, registry)
        if parent is None:
            yield Ruling(
                "unknown",
                f"Whether the parent of {proposed} is included is not known.",
                "State builds_on.",
                question=f"What does the algorithm that {proposed} builds on score, under the same conditions?",
            )
        elif parent != "none":
            yield from _absences([parent], submission, registry)


def _absences(algorithms: Sequence[str], submission: Submission, registry: Registry) -> Iterator[Ruling]:
    for benchmark in submission.benchmarks.values():
        run = {result.task for result in benchmark.own}
        wanted = [task for task in benchmark.suite.tasks if task in run]
        gaps = {name: tuple(task for task in wanted if task not in benchmark.tasks_of(name)) for name in algorithms}
        for gap, names in grouped(algorithms, gaps.__getitem__).items():
            if not gap:
                continue
            whole = len(gap) == len(wanted)
            lacks = f"{benchmark.name} lacks {listing(names)}{'' if whole else f' on {listing(gap)}'}"
            if whole and submission.absent_references:
                message, fix = f"{lacks}, unless a reference that is not at hand has them.", "See COR005."
                yield Ruling("unknown", message, fix, question="Can you share the submissions that you pinned?")
                continue
            yield Ruling("fail", f"{lacks}.", *_remedy(names, wanted, benchmark, submission, registry))


def _remedy(
    names: Sequence[str], tasks: Sequence[str], benchmark: RegimeRuns, submission: Submission, registry: Registry
) -> tuple[str, str | None]:
    """Return the fix for these missing baselines, and its command if there is one."""
    if all(name in benchmark.loans for name in names):
        lenders = listing(dict.fromkeys(benchmark.loans[name].reference for name in names))
        return (
            f"Keep to the tasks that {lenders} has, or train these on every task: a baseline is borrowed whole.",
            None,
        )
    command = completion_command(submission, registry, benchmark, names)
    if fix := _pack_advice(names, tasks, benchmark, submission):
        return f"{fix} Or train them yourself:" if command else fix, command
    if command and must_train_apart(submission, benchmark):
        return f"Train what is missing, then list `regimes hash {SEPARATE_FOLDER}` in a manifest's references.", command
    return "Train what is missing under the same conditions, add its scores, or name a reference that has it.", command


def _pack_advice(
    names: Sequence[str], tasks: Sequence[str], benchmark: RegimeRuns, submission: Submission
) -> str | None:
    """Name a pack that has all of these baselines, and say how much training it stands in for."""
    if not benchmark.regime or any(benchmark.tasks_of(name) or name in submission.subjects for name in names):
        return None
    conditions = [benchmark.with_assumed(each) for each in benchmark.own_conditions]
    for name, pack in submission.spare_packs().items():
        if set(names) <= lendable(pack, benchmark.regime, tasks, conditions):
            theirs = pack.benchmarks[benchmark.name].results
            runs = [each.run for each in theirs if each.run and each.algorithm in names and each.task in tasks]
            seconds = sum(run.train_seconds / run.cohort_size for run in runs)
            file = {"plan": "the study", "submission": MANIFEST_NAME}.get(submission.kind)
            edit = f', or add references = ["{name}"] at the top of {file}' if file else ""
            return (
                f"Borrow from the pack {name}: pass --reference {name}{edit}. That saves training its "
                f"{count(len(runs), 'run')} in {benchmark.name}, which took {duration(seconds)} of one core."
            )
    return None


@rule("COR004", principle=3, needs_runs=False)
def conditions_differ(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """All of the submission's own runs in a regime share their conditions.

    Why: sticky actions, the evaluation epsilon and the kind of score can each move a score more than an algorithm
    does.

    Test: no condition has two values among a regime's runs and its section of the manifest. It is `unknown` where a
    required condition is not stated, or where some runs state a lesser condition that is not the default, and others
    are silent.

    Example: the proposed algorithm is evaluated with epsilon 0.001, and the baselines with 0.05.

    Fix: evaluate or train the odd ones again.
    """
    for benchmark in submission.benchmarks.values():
        unstated = (getattr(each, name) is None for each in benchmark.own_conditions for name in REQUIRED_CONDITIONS)
        if any(unstated) and len(benchmark.by_algorithm) - len(benchmark.loans) > 1:
            yield Ruling(
                "unknown",
                f"Whether the runs in {benchmark.name} share their conditions is not known.",
                "State the conditions that INT004 names.",
                question="Were all the algorithms trained and evaluated under the same conditions?",
            )
        holders = grouped(benchmark.own, lambda result: result.conditions)
        for name in Conditions.model_fields:
            by_value: dict[object, list[str]] = {}
            for conditions, results in holders.items():
                by_value.setdefault(getattr(conditions, name), []).extend(result.algorithm for result in results)
            silent = by_value.pop(None, None)
            parts = [
                f"{value} in {count(len(names), 'run')} of {listing(dict.fromkeys(names))}"
                for value, names in by_value.items()
            ]
            if (declared := getattr(benchmark.declared_conditions, name)) not in (None, *by_value):
                parts.append(f"{declared} in {MANIFEST_NAME}")
            if len(parts) > 1:
                message = f"In {benchmark.name}, {name} is {'; '.join(parts)}."
                yield Ruling("fail", message, f"Evaluate or train the odd ones again with the same {name}.")
            elif (
                silent
                and name not in REQUIRED_CONDITIONS
                and by_value.keys() - {getattr(benchmark.assumable_conditions, name)}
            ):
                message = f"In {benchmark.name}, {name} is {parts[0]}, and is not stated for the rest."
                names = listing(dict.fromkeys(silent))
                yield Ruling("unknown", message, f"State {name} for {names}.", question=f"What was {name} for {names}?")
