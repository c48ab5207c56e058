"""Principle III, for effort: the baselines get as many seeds and as much tuning as the proposed algorithm."""

from collections.abc import Iterator, Sequence
from itertools import product

from rl_regimes.analysis.boards.variants import departures
from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import completion_command
from rl_regimes.protocol.lineage import baselines_of
from rl_regimes.protocol.rules.places import algorithm_sections
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing


@rule("COR006", principle=3, level="should", needs_runs=False, about="proposals")
def baseline_has_fewer_seeds(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The core baselines, and the algorithm that the proposed one builds on, have as many seeds as the proposed one.

    Why: the algorithm with the fewest seeds limits the certainty of a comparison.

    Test: in each regime, each baseline's smallest number of seeds on a task is at least the proposed algorithm's
    smallest number. The rule also applies to borrowed baselines.

    Example: 10 seeds of the new agent, and 3 of each baseline.

    Fix: train more seeds of the baselines, with the command that the finding gives.
    """
    for proposed, benchmark in product(submission.proposals, submission.benchmarks.values()):
        ours = submission.seeds(proposed, benchmark)
        theirs = {
            name: submission.seeds(name, benchmark) for name in baselines_of(proposed, submission, benchmark, registry)
        }
        unstated = [name for name, seeds in {proposed: ours, **theirs}.items() if seeds is None]
        if unstated or not theirs:
            lack = f"the number of seeds of {listing(unstated)} is not stated" if theirs else "there is no baseline"
            yield Ruling(
                "unknown",
                f"In {benchmark.name}, {lack}, so seed counts cannot be compared.",
                "Include the baselines, and give every algorithm's seeds: add a seed column to the score table, or "
                f"seeds = N to each {submission.section()} section.",
                question=f"Did the baselines have as many seeds as {proposed}?",
            )
        if fewer := {name: seeds for name, seeds in theirs.items() if ours and seeds and seeds < ours}:
            message = (
                f"In {benchmark.name}, {proposed} has {count(ours or 0, 'seed')} on each task, "
                f"but there are as few as {min(fewer.values())} for {listing(fewer)}."
            )
            command = completion_command(submission, registry, benchmark, fewer)
            fix = f"Train the baselines on as many seeds as {proposed}"
            fix += "." if command else ", or report the difference beside the results."
            yield Ruling("fail", message, fix, command)


@rule("COR007", principle=3, level="should", needs_runs=False, about="proposals")
def baseline_tuned_less(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The core baselines, and the algorithm that the proposed one builds on, were tuned as much as the proposed one.

    Why: tuning alone can make an algorithm beat an untuned copy of itself.

    Test: each baseline's `tuning_trials`, the number of hyperparameter configurations that were tried, is at least the
    proposed algorithm's. If the proposed algorithm has `tuning_trials = 0`, the baselines need not state theirs. In a
    regime that an algorithm's `tuning_trials_in` names, that number is used instead.

    Example: 40 configurations of the new agent were tried, while the baselines ran with their defaults.

    Fix: try as many configurations of each baseline, as `regimes tune` does, or report the difference.
    """
    for proposed in submission.proposals:
        stated = {name: submission.entry(proposed).trials_in(name) for name in submission.benchmarks}
        for ours, regimes in grouped(stated, stated.__getitem__).items():
            if ours != 0:
                theirs = [
                    (name, submission.entry(name, submission.benchmarks[regime]).trials_in(regime), regime)
                    for regime in regimes
                    for name in baselines_of(proposed, submission, submission.benchmarks[regime], registry)
                ]
                yield from _tuning_shortfalls(proposed, ours, theirs, submission)


def _tuning_shortfalls(
    proposed: str, ours: int | None, theirs: Sequence[tuple[str, int | None, str]], submission: Submission
) -> Iterator[Ruling]:
    """`theirs` has each baseline's name and number of trials, with the regime in which it had them."""
    silent = list(dict.fromkeys(name for name, trials, _ in theirs if trials is None)) if theirs else ["the baselines"]
    if unstated := [proposed] if ours is None else silent:
        yield Ruling(
            "unknown",
            f"The tuning of {listing(unstated)} is not stated.",
            f"Add tuning_trials = N, the number of configurations that were tried, to each {submission.section()} "
            "section. Write 0 for untuned defaults.",
            question=f"How many configurations were tried for {proposed}, and how many for each baseline?",
        )
    if fewer := [
        (name, trials, regime) for name, trials, regime in theirs if trials is not None and trials < (ours or 0)
    ]:
        names, numbers, regimes = map(dict.fromkeys, zip(*fewer, strict=True))
        where = f" in {listing(regimes)}" if len(regimes) < len(submission.benchmarks) else ""
        message = (
            f"{proposed} had {count(ours or 0, 'tuning trial')}, "
            f"but there were as few as {min(numbers)} for {listing(names)}{where}."
        )
        fix = f"Try {count(ours or 0, 'configuration')} of each baseline, or report the difference beside the results."
        yield Ruling("fail", message, fix)


@rule("COR008", principle=3, level="should", needs_runs=False)
def variant_not_marked(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A core baseline with changed settings is marked as a variant.

    Why: readers take a baseline's name to mean its standard settings, and a small change can weaken a baseline badly.

    Test: each core baseline whose settings differ from the protocol's has `variant` in its section of the manifest. The
    settings themselves are compared, whatever a run's `changed_settings` lists. A value that a custom regime gives to
    every algorithm needs no mark, although the verdict still shows it. A score table does not record settings, so for a
    table the rule relies on the submitter.

    Example: the result of `regimes run --set dqn.learning_rate=0.1` is reported as plain `dqn`.

    Fix: add `variant` to the baseline's section, saying what was changed and why, or train with the default settings.
    """
    for benchmark in submission.benchmarks.values():
        changes = {
            name: listing(changed)
            for name in CORE_ALGORITHMS
            if (changed := _own_changes(name, benchmark)) and not submission.entry(name, benchmark).variant
        }
        for change, names in grouped(changes, changes.__getitem__).items():
            fix = f'Add variant = "what was changed, and why" to {algorithm_sections(submission, names)}.'
            yield Ruling("fail", f"In {benchmark.name}, the settings of {listing(names)} are changed: {change}.", fix)


def _own_changes(name: str, benchmark: RegimeRuns) -> list[str]:
    shared = benchmark.regime.settings if benchmark.regime else {}
    changes = departures(benchmark.results_of(name), benchmark.regime_of(name))
    return [f"{setting} = {value}" for setting, value in changes if setting not in shared or shared[setting] != value]
