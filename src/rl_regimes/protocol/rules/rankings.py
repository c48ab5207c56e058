"""Principle I: rankings change with the regime."""

from collections.abc import Iterator
from itertools import combinations

from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.plugins import Conditions, Regime, Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.claims import assess, describe, rivals_of, untested
from rl_regimes.protocol.fix_commands import can_train, changed_conditions, command_for_new_regimes, seeds_in_use
from rl_regimes.schemas.submission import CORE_ALGORITHMS, UNSTATED_REGIME, RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

LEAST_BUDGET_RATIO = 10
LEAST_SHARED_TASKS = 5


@rule("REG001", principle=1, needs_runs=False)
def single_regime(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The algorithms under study ran in two regimes, 10x apart, that share 5 tasks or a smaller default suite.

    Why: one budget says nothing of the ranking at another.

    Test: the proposed algorithm, or every algorithm where none is proposed, has runs in two regimes of one family.
    One budget is at least 10 times the other. The two suites share 5 tasks that it ran, or all those of one of the
    family's default suites. In a family with no registered regime, such as `gymnasium`, the whole suite of the smaller
    budget will do. Trials do not count.

    Example: results in `atari-100k` alone.

    Fix: add a second regime. The cheapest for Atari is `atari-1m` on its five games.
    """
    if UNSTATED_REGIME in submission.benchmarks:
        yield Ruling(
            "unknown",
            "The table does not say which regime it is from.",
            "Add --regime or a regime column.",
            question="For how many steps was each agent trained, and are there results at another budget?",
        )
        return
    for shortfall, names in grouped(submission.studied, lambda name: _shortfall(name, submission, registry)).items():
        if shortfall:
            fix = (
                f"Train in two regimes of one family, at least {LEAST_BUDGET_RATIO}x apart, on "
                f"{LEAST_SHARED_TASKS} shared tasks or the whole of a smaller default suite."
            )
            if any(
                result.run and result.run.changed_settings
                for each in submission.benchmarks.values()
                for result in each.own
            ):
                fix += " These runs changed settings: give the new ones the same, with --set."
            if absent := [name for name in names if not can_train(name, submission, registry)]:
                fix += f" `regimes run` cannot train {listing(absent, 'or', most=3)}: add those scores yourself."
            yield Ruling("fail", f"{listing(names)}: {shortfall}.", fix, _cheapest_remedy(names, submission, registry))


def _shortfall(algorithm: str, submission: Submission, registry: Registry) -> str | None:
    ran = [(each, each.regime) for each in submission.benchmarks.values() if each.regime and each.tasks_of(algorithm)]
    real = [(benchmark, regime) for benchmark, regime in ran if not regime.trial_of]
    if not real:
        return "run only in trials, which do not count" if ran else "no runs"
    apart = [(low, high) for (low, a), (high, b) in combinations(real, 2) if _far_apart(a, b)]
    if not apart:
        names = listing(benchmark.name for benchmark, _ in real)
        return f"run only in {names}" + (f", no two of one family {LEAST_BUDGET_RATIO}x apart" if real[1:] else "")
    shared = [(low.suite_tasks_of(algorithm) & high.suite_tasks_of(algorithm), low, high) for low, high in apart]
    if any(_enough(tasks, low, registry) for tasks, low, _ in shared):
        return None
    tasks, low, high = max(shared, key=lambda found: len(found[0]))
    return f"{low.name} and {high.name} share {count(len(tasks), 'task')} of their suites"


def _far_apart(low: Regime, high: Regime) -> bool:
    return low.family == high.family and high.budget_steps >= LEAST_BUDGET_RATIO * low.budget_steps


def _enough(shared: set[str], benchmark: RegimeRuns, registry: Registry) -> bool:
    """Default suites are the family's registered ones, or a custom regime could excuse itself with one task."""
    defaults = [
        registry.suites[regime.suite]
        for regime in registry.regimes.values()
        if regime.family == benchmark.suite.family and regime.suite in registry.suites
    ]
    return len(shared) >= LEAST_SHARED_TASKS or any(shared >= set(each.tasks) for each in defaults or [benchmark.suite])


def _cheapest_remedy(algorithms: list[str], submission: Submission, registry: Registry) -> str | None:
    first = next(iter(submission.benchmarks.values()))
    regimes = sorted(registry.regimes.values(), key=lambda regime: regime.budget_steps)
    options = []
    for pair in combinations([each for each in regimes if each.family == first.suite.family], 2):
        suites = [registry.suites[each.suite] for each in pair if each.suite in registry.suites]
        if _far_apart(*pair) and suites:
            suite = min(suites, key=lambda each: len(each.tasks))
            lacking = [
                regime
                for regime in pair
                if not (ran := submission.benchmarks.get(regime.name))
                or any(not ran.suite_tasks_of(name) >= set(suite.tasks) for name in algorithms)
            ]
            options.append((len(suite.tasks) * sum(each.budget_steps for each in lacking), suite.name, lacking))
    if not options:
        return None
    _, suite_name, lacking = min(options, key=lambda option: option[0])
    names = [*CORE_ALGORITHMS, *algorithms]
    wanted = {regime.name for regime in lacking}
    own = (result for name in wanted & submission.benchmarks.keys() for result in submission.benchmarks[name].own)
    if any(result.imported and result.algorithm in names for result in own):
        return None  # `run` does not train what a table already has scores of.
    conditions, seeds = changed_conditions(first, registry) or Conditions(), seeds_in_use(submission, first)
    return command_for_new_regimes(
        submission, registry, algorithms, lacking, registry.suites[suite_name], conditions, seeds
    )


@rule("REG002", principle=1, needs_runs=False, about="claims")
def claim_beyond_regimes(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Claims name only regimes of one family that were run.

    Why: a result at one budget does not carry over to another, and a trial is not a regime.

    Test: the claim's algorithm has runs in each regime that the claim names, none of them is a trial, and all are of
    one family.

    Example: a claim names `atari-200m`, and the submission has only `atari-100k` and `atari-1m`.

    Fix: train there, or take that regime out of the claim.
    """
    for claim in submission.manifest.claims:
        ran = {
            name: benchmark
            for name in claim.regimes
            if (benchmark := submission.benchmarks.get(name))
            and benchmark.tasks_of(claim.algorithm)
            and not benchmark.is_trial
        }
        if absent := [name for name in claim.regimes if name not in ran]:
            message = f"{describe(claim, submission)} names {listing(absent)}, where it has no full runs."
            yield Ruling("fail", message, "Train there, or take that out of the claim's regimes.")
        if submission.kind == "plan" and not submission.absent_references:  # Once there are runs, REG003 says it.
            for name in (name for name, each in ran.items() if not any(map(each.tasks_of, rivals_of(claim, each)))):
                message = f"{describe(claim, submission)} has no rival in {name}: none is trained or borrowed."
                yield Ruling("fail", message, "Add the rival to the study's algorithms, or name a reference with it.")
        if len(families := sorted({benchmark.suite.family for benchmark in ran.values()})) > 1:
            message = f"{describe(claim, submission)} spans the families {listing(families)}."
            yield Ruling("fail", message, "Write one claim for each family.")


@rule("REG003", principle=1, about="claims")
def claim_contradicted(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each claim's point estimate holds in every regime that it names.

    Why: rankings reverse between regimes, so each needs its own evidence.

    Test: the claim's metric is recomputed from the raw scores of both sides. A tie is not a win. It is `unknown`
    where a side lacks tasks, fails an integrity rule, or cannot give the metric.

    Example: a claim names `atari-100k` and `atari-200m`, and at 200M frames the rival has the higher median.

    Fix: take that regime out of the claim, and report the result there.
    """
    for judged in assess(submission, registry).claims:
        for judgement in judged.as_made:
            if not (found := judgement.comparison):
                yield untested(judged, judgement)
            elif not found.ahead:
                message = f"The claim that {judged.statement} does not hold: {found}."
                yield Ruling("fail", message, f"Take {found.regime} out of the claim, and report that result.")


@rule("REG004", principle=1, level="should", about="claims")
def claim_reverses_elsewhere(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """No claim reverses in another regime, or on another suite, that was run.

    Why: readers carry a claim over to other budgets unless they are told that it turns round there.

    Test: in each other regime of the family, trials apart, the rival's point estimate is not the better one. That
    regime's own suite is used. A claim that names a suite is also held to the own suite of each regime that it names.

    Example: a claim names `atari-200m` alone, and in `atari-100k` the plain baseline is ahead.

    Fix: say so beside the claim. A reversal is a result, and the warning stays to show it.
    """
    assessment = assess(submission, registry)
    for claim in submission.manifest.claims:
        metric = registry.metrics[claim.metric]
        families = {each.suite.family for name, each in submission.benchmarks.items() if name in claim.regimes}
        for name, benchmark in submission.benchmarks.items():
            if (
                (name in claim.regimes and not claim.suite)
                or benchmark.is_trial
                or benchmark.suite.family not in families
            ):
                continue
            standings = assessment.standings(name)
            for rival in standings.comparable(claim.algorithm, rivals_of(claim, benchmark), metric)[:1]:
                found = standings.compare(claim.algorithm, rival, metric)
                if metric.merit(found.theirs - found.ours) > TIE:
                    message = f"{describe(claim, submission)} reverses on {found.suite}: {found}."
                    yield Ruling("fail", message, "Report the reversal beside the claim.")
