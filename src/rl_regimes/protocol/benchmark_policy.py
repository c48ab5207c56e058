"""Holds a submission to what a keeper's policy asks beyond the standard."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from rl_regimes.plugins import Regime, Ruling
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import LEAST_SEEDS, command_for_new_regimes
from rl_regimes.schemas.definitions.evidence import EVIDENCE_LEVELS, Evidence
from rl_regimes.schemas.files.benchmark_policy import EVERY_WARNING, BenchmarkPolicy, RequiredRegime
from rl_regimes.schemas.results.report import Finding, PolicyVerdict, verdict_of
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

DEMANDS = {
    "policy.regimes": "A keeper's policy requires a regime. It must have been run on at least the policy's suite, with "
    "that suite's reference scores, and every entry must have the policy's conditions.",
    "policy.evidence": "A keeper's policy sets a least evidence level. Every entry must have it, borrowed ones too.",
}


def apply_policy(
    policy: BenchmarkPolicy, submission: Submission, registry: Registry, findings: Sequence[Finding]
) -> PolicyVerdict:
    """`findings` are those of the standard's rules and of plugins'."""
    found = []
    for name, required in policy.regimes.items():
        regime = registry.regimes[name]
        asks = f"The submission runs {name} on {required.suite or regime.suite}, under the policy's conditions."
        found += _demand("policy.regimes", asks, _regime_faults(regime, required, submission, registry))
    asks = f"Every entry's evidence is at least {policy.evidence}."
    found += _demand("policy.evidence", asks, _evidence_faults(policy.evidence, submission))
    for finding in findings:
        warning = finding.level == "should" and registry.rules.is_built_in(finding.rule)
        if finding.rule in policy.must_pass or (warning and EVERY_WARNING in policy.must_pass):
            found.append(_required(finding, submission))
    return PolicyVerdict(title=policy.title or "", verdict=verdict_of(found), findings=tuple(found))


def _demand(name: str, requirement: str, faults: Iterable[Ruling]) -> list[Finding]:
    return [
        Finding(rule=name, principle=0, level="must", requirement=requirement, **asdict(ruling))
        for ruling in list(faults) or [Ruling("pass", requirement)]
    ]


def _required(finding: Finding, submission: Submission) -> Finding:
    """A rule that was not reached has not passed, though a plan cannot be asked for what only runs show."""
    unreached = finding.status == "not_applicable" and submission.kind != "plan"
    return finding.model_copy(update={"level": "must", "status": "unknown" if unreached else finding.status})


def _regime_faults(
    regime: Regime, required: RequiredRegime, submission: Submission, registry: Registry
) -> Iterator[Ruling]:
    benchmark, suite = submission.benchmarks.get(regime.name), registry.suites[required.suite or regime.suite]
    command = command_for_new_regimes(
        submission, registry, submission.studied, [regime], suite, required.conditions, LEAST_SEEDS
    )
    if required.conditions.eval_episodes not in (None, regime.conditions.eval_episodes):
        command = None  # `run` would make that a trial.
    if not benchmark or not _is(benchmark, regime):
        yield Ruling("fail", f"The policy requires {regime.name}, which was not run.", "Train there.", command)
        return
    if absent := [name for name in submission.studied if not benchmark.tasks_of(name)]:
        yield Ruling("fail", f"The policy requires {regime.name}, which lacks {listing(absent)}.", "Train there.")
    if missing := [task for task in suite.tasks if task not in benchmark.suite.tasks]:
        message = (
            f"The policy requires {suite.name} in {regime.name}, and {benchmark.suite.name} lacks "
            f"{count(len(missing), 'task')} of it: {listing(missing, most=4)}."
        )
        measured = not any(result.imported for result in benchmark.own)
        yield Ruling("fail", message, "Train on the whole suite.", command if measured else None)
    scales = (suite.reference or registry.families[regime.family].reference).scores
    if odd := [t for t in suite.tasks if t not in missing and benchmark.reference.scores.get(t) != scales.get(t)]:
        message = f"In {regime.name}, {listing(odd, most=4)} are not normalised by the table of {suite.name}."
        yield Ruling("fail", message, "Remove reference_scores from the manifest.")

    ran = [
        benchmark.with_assumed(conditions)
        for conditions in dict.fromkeys(each.conditions for each in benchmark.results)
    ]
    for name, wanted in required.conditions.over(regime.conditions).__dict__.items():
        values = list(dict.fromkeys(getattr(each, name) for each in ran))
        asked = f"The policy requires {name} = {'its default' if wanted is None else wanted} in {regime.name}"
        if others := [value for value in values if value not in (None, wanted)]:
            yield Ruling("fail", f"{asked}, and it is {listing(others)}.", "Train again under that condition.")
        elif values != [wanted]:
            question = f"What was {name} in {regime.name}?"
            yield Ruling("unknown", f"{asked}, and it is not stated.", f"State {name}.", question=question)


def _is(benchmark: RegimeRuns, regime: Regime) -> bool:
    """A manifest can define a plugin's regime again, with another budget."""
    ran = benchmark.regime
    return bool(ran and (ran.family, ran.budget_steps, ran.trial_of) == (regime.family, regime.budget_steps, None))


def _evidence_faults(least: Evidence, submission: Submission) -> Iterator[Ruling]:
    if submission.kind == "plan":  # Nothing can be replayed yet.
        least = min(least, "measured", key=EVIDENCE_LEVELS.index)
    for benchmark in submission.benchmarks.values():
        levels = {name: submission.evidence(benchmark.results_of(name)) for name in benchmark.by_algorithm}
        for level, names in grouped(levels, levels.__getitem__).items():
            if EVIDENCE_LEVELS.index(level) >= EVIDENCE_LEVELS.index(least):
                continue
            message = (
                f"The policy requires {least} scores, and in {benchmark.name} those of {listing(names)} are {level}."
            )
            if level == "declared":
                yield Ruling("fail", message, "Train them with `regimes run`, or pin a submission that did.")
            else:
                fix = "Replay every episode, not a sample, and mend whatever INT007 and INT010 report."
                yield Ruling("unknown", message, fix)
