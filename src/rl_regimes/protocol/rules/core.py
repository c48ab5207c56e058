"""Principle III: core algorithms are included."""

from collections.abc import Iterator, Sequence

from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import SEPARATE_FOLDER, borrowable, completion_command, must_train_apart
from rl_regimes.protocol.lineage import parent_of
from rl_regimes.protocol.own_core import core_is_unknown, own_core_advice, own_core_fault
from rl_regimes.protocol.rules.places import algorithm_sections, file_to_edit
from rl_regimes.protocol.rules.references import SHARE_REFERENCES
from rl_regimes.schemas.definitions.regime import SHARED_CONDITIONS
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, duration, listing


@rule("COR001", principle=3, needs_runs=False)
def core_baseline_missing(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each regime includes its family's core baselines, on the same tasks as the other algorithms.

    Why: with little data, a simple baseline often beats the methods that were built to replace it.

    Test: in each regime (training budget), the core baselines have scores on every task of the suite on which the
    submission ran anything. They are `dqn`, `double-q`, `dueling`, `prioritized`, `c51`, `qr-dqn` and `iqn`, but `sac`
    and `td3` in DeepMind Control, and `ppo` in Procgen. A custom family with continuous actions may name its own,
    within the limits that the specification gives under "Core baselines". The scores may be the submission's own, or
    borrowed from a reference: published results or another submission. The status is `unknown` for scores with no
    regime on tasks that no family has, unless something shows that their actions are discrete.

    Example: a new agent is compared with Rainbow alone.

    Fix: borrow the baselines from the pack of trained runs that the finding names, train them with the command that it
    gives, or add a reference that has them to `references` in the manifest.
    """
    for benchmark in submission.benchmarks.values():
        if question := core_is_unknown(benchmark, submission):
            yield question
            continue
        if fault := own_core_fault(benchmark, submission):
            yield fault
        yield from _missing_baselines(benchmark.core, benchmark, submission, registry)


@rule("COR002", principle=3, needs_runs=False, about="proposals")
def parent_not_stated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A proposed algorithm names the algorithm that it builds on, or says why there is none.

    Why: the value of a modification is its gain over the algorithm that it modifies.

    Test: the proposed algorithm's section of the manifest has `builds_on`, which names another algorithm, called its
    parent. If `builds_on` is `"none"`, the section also has `builds_on_reason`.

    Example: the manifest has `proposes = "drq"`, but no `[algorithms.drq]` section.

    Fix: add `builds_on = "NAME"` to the proposed algorithm's section of the manifest.
    """
    for proposed in submission.proposals:
        parent, section = parent_of(proposed, submission, registry), algorithm_sections(submission, [proposed])
        if parent is None:
            fix, question = f'Add builds_on = "..." to {section}.', f"Which algorithm does {proposed} build on?"
            yield Ruling("unknown", f"The algorithm that {proposed} builds on is not stated.", fix, question=question)
        elif parent == proposed:
            fix = f'Set builds_on to the algorithm that {proposed} modifies, or to "none", under {section}.'
            yield Ruling("fail", f"{proposed} is said to build on itself.", fix)
        elif parent == "none" and not submission.entry(proposed).builds_on_reason:
            message = f'{proposed} has builds_on = "none", but no reason is given.'
            question = f"Why does {proposed} not build on any existing algorithm?"
            yield Ruling("unknown", message, f'Add builds_on_reason = "..." to {section}.', question=question)


@rule("COR003", principle=3, needs_runs=False, about="proposals")
def parent_missing(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each regime includes the algorithm that the proposed one builds on, on the same tasks.

    Why: without the unmodified algorithm in the comparison, its strength is credited to the modification.

    Test: in each regime, the algorithm named in `builds_on` has scores on every task of the suite on which the
    submission ran anything. As in COR001, the scores may be borrowed.

    Example: DrQ is dueling DQN with image augmentation, and is compared with variants of Rainbow but not with dueling
    DQN.

    Fix: train the algorithm named in `builds_on` with everything but the modification, or add a reference that has it
    to `references` in the manifest.
    """
    for proposed in submission.proposals:
        parent = parent_of(proposed, submission, registry)
        if parent is None:
            yield Ruling(
                "unknown",
                f"The algorithm that {proposed} builds on is not named, so the comparison may lack it.",
                f'Add builds_on = "..." to {algorithm_sections(submission, [proposed])}.',
                question=f"How well does the algorithm that {proposed} builds on score under the same conditions?",
            )
        elif parent != "none":
            for benchmark in submission.benchmarks.values():
                yield from _missing_baselines([parent], benchmark, submission, registry)


def _missing_baselines(
    algorithms: Sequence[str], benchmark: RegimeRuns, submission: Submission, registry: Registry
) -> Iterator[Ruling]:
    tasks_run = {result.task for result in benchmark.own}
    wanted = [task for task in benchmark.suite.tasks if task in tasks_run]
    gaps = {name: tuple(task for task in wanted if task not in benchmark.tasks_of(name)) for name in algorithms}
    for gap, names in grouped(algorithms, gaps.__getitem__).items():
        if not gap:
            continue
        wholly_absent = len(gap) == len(wanted)
        lacks = f"{benchmark.name} lacks {listing(names)}{'' if wholly_absent else f' on {listing(gap)}'}"
        if wholly_absent and submission.absent_references:
            message = f"{lacks}, unless the scores are in a pinned reference that is not at hand."
            fix = "Supply the pinned reference, as COR005 describes."
            yield Ruling("unknown", message, fix, question=SHARE_REFERENCES)
            continue
        message = f"{lacks}.{_references_without(benchmark, submission)}"
        yield Ruling("fail", message, *_fix_for_missing(names, wanted, benchmark, submission, registry))


def _references_without(benchmark: RegimeRuns, submission: Submission) -> str:
    """Return a sentence that names the references if none of them has this regime, or else nothing."""
    has_regime = any(benchmark.name in lender.benchmarks for lender in submission.lenders.values())
    if not submission.lenders or has_regime or not benchmark.regime or benchmark.is_trial:
        return ""
    return f" There are no scores from {benchmark.name} in {listing(submission.lenders, 'or')}."


def _fix_for_missing(
    names: Sequence[str], tasks: Sequence[str], benchmark: RegimeRuns, submission: Submission, registry: Registry
) -> tuple[str, str | None]:
    """Return the fix for these missing baselines, and its command if there is one."""
    if all(name in benchmark.loans for name in names):
        references = listing(dict.fromkeys(benchmark.loans[name].reference for name in names))
        return (
            f"Use only the tasks that {references} has, or train {listing(names)} on every task yourself. "
            "A baseline cannot be borrowed for some tasks and trained for others."
        ), None
    command = completion_command(submission, registry, benchmark, names)
    if fix := _pack_advice(names, tasks, benchmark, submission):
        if not command:
            return fix, None
        pin = f", and pin the hash that `regimes hash {SEPARATE_FOLDER}` prints in a manifest's references"
        return f"{fix} Or train them yourself{pin if must_train_apart(submission, benchmark) else ''}:", command
    if benchmark.is_trial and submission.lenders:
        return "A trial is a quick test, and borrows nothing. Train the full regime to borrow its baselines.", None
    if command and must_train_apart(submission, benchmark):
        return (
            f"Train the missing algorithms into the folder {SEPARATE_FOLDER}. Then add the hash that `regimes hash "
            f'{SEPARATE_FOLDER}` prints to {file_to_edit(submission)}, as references = [{{ sha256 = "..." }}].'
        ), command
    return (
        "Train the missing algorithms under the same conditions, add their scores, or borrow them by adding a "
        f"reference that has them to references = [...] in {file_to_edit(submission)}."
        + own_core_advice(names, benchmark, submission)
    ), command


def _pack_advice(
    names: Sequence[str], tasks: Sequence[str], benchmark: RegimeRuns, submission: Submission
) -> str | None:
    """Return advice to borrow from a pack that has all of these baselines, with the training time that this saves."""
    if not benchmark.regime or any(benchmark.tasks_of(name) or name in submission.subjects for name in names):
        return None
    conditions = [benchmark.with_assumed(stated) for stated in benchmark.own_conditions]
    for name, pack in submission.spare_packs().items():
        if set(names) <= borrowable(pack, benchmark.regime, tasks, conditions):
            pack_results = pack.benchmarks[benchmark.name].results
            runs = [
                result.run
                for result in pack_results
                if result.run and result.algorithm in names and result.task in tasks
            ]
            seconds = sum(run.train_seconds / run.cohort_size for run in runs)
            file = {"plan": "the study file", "submission": MANIFEST_NAME}.get(submission.kind)
            edit = f', or add references = ["{name}"] at the top of {file}' if file else ""
            return (
                f"Borrow from the pack {name}, a published set of trained baselines: pass --reference {name} "
                f'(references="{name}" in Python){edit}. That saves training its '
                f"{count(len(runs), 'run')} in {benchmark.name}, which took about {duration(seconds)} of one core."
            )
    return None


@rule("COR004", principle=3, needs_runs=False)
def conditions_differ(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """All of the submission's own runs in a regime were trained and evaluated under the same conditions.

    Why: sticky actions, the evaluation epsilon and the kind of score can each change a score more than the choice of
    algorithm does.

    Test: no condition has two different values among a regime's runs and that regime's section of the manifest. The
    status is `unknown` if a condition that INT004 requires is not stated. It is also `unknown` if some runs give an
    optional condition a value other than the default, and the other runs do not state it. `action_repeat`
    may differ, because the budget counts environment steps whatever it is.

    Example: the proposed algorithm is evaluated with epsilon 0.001, and the baselines with 0.05.

    Fix: evaluate or train again the runs whose conditions differ.
    """
    for benchmark in submission.benchmarks.values():
        required = benchmark.requirements.required_conditions
        unstated = (getattr(stated, name) is None for stated in benchmark.own_conditions for name in required)
        if any(unstated) and len(benchmark.by_algorithm) - len(benchmark.loans) > 1:
            yield Ruling(
                "unknown",
                f"The runs in {benchmark.name} may differ in their conditions, because not all of these are stated.",
                "State the conditions that INT004 names.",
                question="Were all the algorithms trained and evaluated under the same conditions?",
            )
        by_conditions = grouped(benchmark.own, lambda result: result.conditions)
        for name in SHARED_CONDITIONS:
            by_value: dict[object, list[str]] = {}
            for conditions, results in by_conditions.items():
                by_value.setdefault(getattr(conditions, name), []).extend(result.algorithm for result in results)
            not_stating = by_value.pop(None, None)
            parts = [
                f"{value} in {count(len(names), 'run')} of {listing(dict.fromkeys(names))}"
                for value, names in by_value.items()
            ]
            if (declared := getattr(benchmark.declared_conditions, name)) not in (None, *by_value):
                parts.append(f"{declared} in {MANIFEST_NAME}")
            if len(parts) > 1:
                message = f"In {benchmark.name}, {name} is {'; '.join(parts)}."
                fix = (
                    f"Evaluate or train again the runs that differ, so that the runs and the manifest agree on {name}."
                )
                yield Ruling("fail", message, fix)
            elif (
                not_stating
                and name not in required
                and by_value.keys() - {getattr(benchmark.assumable_conditions, name)}
            ):
                message = f"In {benchmark.name}, {name} is {parts[0]}, and is not stated for the other runs."
                names = listing(dict.fromkeys(not_stating))
                fix = f"State {name} for {names}, in a column of the score table or in the regime's conditions."
                yield Ruling("unknown", message, fix, question=f"What was {name} for {names}?")
