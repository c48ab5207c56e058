"""Principle III, of effort: the baselines were given the same chance as the proposed algorithm."""

from collections.abc import Iterator
from itertools import product

from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import completion_command
from rl_regimes.protocol.lineage import baselines_of, changed_settings
from rl_regimes.schemas.submission import CORE_ALGORITHMS, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing


@rule("COR006", principle=3, level="should", needs_runs=False, about="proposals")
def baseline_has_fewer_seeds(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The core baselines and the parent have as many seeds as the proposed algorithm.

    Why: a comparison is only as certain as its less measured side.

    Test: in each regime, the fewest seeds that each has on a task is no less than the fewest that the proposed
    algorithm has. Borrowed baselines are held to this too.

    Example: 10 seeds of the new agent, and 3 of each baseline.

    Fix: run the command that the finding gives.
    """
    for proposed, benchmark in product(submission.proposals, submission.benchmarks.values()):
        ours = submission.seeds(proposed, benchmark)
        theirs = {
            name: submission.seeds(name, benchmark) for name in baselines_of(proposed, submission, benchmark, registry)
        }
        unstated = [name for name, seeds in {proposed: ours, **theirs}.items() if seeds is None]
        if unstated or not theirs:
            lack = f"the seeds of {listing(unstated)} are not stated" if theirs else "there is no baseline"
            yield Ruling(
                "unknown",
                f"In {benchmark.name}, {lack}, so seeds cannot be compared.",
                f"Give each baseline, with a seed column or with seeds = N in its {submission.section()} section.",
                question=f"Did the baselines have as many seeds as {proposed}?",
            )
        if fewer := {name: seeds for name, seeds in theirs.items() if ours and seeds and seeds < ours}:
            message = (
                f"In {benchmark.name}, {proposed} has {count(ours or 0, 'seed')} on each task, "
                f"and there are as few as {min(fewer.values())} for {listing(fewer)}."
            )
            command = completion_command(submission, registry, benchmark, fewer)
            fix = (
                "Train the baselines on as many."
                if command
                else "Say so beside the results, or train the baselines on as many."
            )
            yield Ruling("fail", message, fix, command)


@rule("COR007", principle=3, level="should", needs_runs=False, about="proposals")
def baseline_tuned_less(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The core baselines and the parent have as many tuning trials as the proposed algorithm.

    Why: a tuned algorithm beats an untuned copy of itself.

    Test: each has `tuning_trials` of at least the proposed algorithm's. If that is 0, the others need not state
    theirs.

    Example: 40 configurations of the new agent were tried, and the baselines ran on their defaults.

    Fix: tune the baselines as much, or say beside the results that they were not.
    """
    for proposed in submission.proposals:
        if (ours := submission.entry(proposed).tuning_trials) != 0:
            yield from _tuning_shortfalls(proposed, ours, submission, registry)


def _tuning_shortfalls(proposed: str, ours: int | None, submission: Submission, registry: Registry) -> Iterator[Ruling]:
    theirs = [
        (name, submission.entry(name, benchmark).tuning_trials)
        for benchmark in submission.benchmarks.values()
        for name in baselines_of(proposed, submission, benchmark, registry)
    ]
    silent = list(dict.fromkeys(name for name, trials in theirs if trials is None)) if theirs else ["the baselines"]
    if unstated := [proposed] if ours is None else silent:
        yield Ruling(
            "unknown",
            f"The tuning of {listing(unstated)} is not stated.",
            f"Add tuning_trials = N to each {submission.section()} section.",
            question=f"How many configurations were tried for {proposed}, and how many for each baseline?",
        )
    if fewer := {name: trials for name, trials in theirs if ours and trials is not None and trials < ours}:
        message = (
            f"{proposed} had {count(ours or 0, 'tuning trial')}, "
            f"and there were as few as {min(fewer.values())} for {listing(fewer)}."
        )
        yield Ruling("fail", message, "Give the baselines as many, or say so beside the results.")


@rule("COR008", principle=3, level="should", needs_runs=False)
def variant_not_marked(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A core baseline with changed settings is marked as a variant.

    Why: readers take a baseline's name to mean its standard settings, and a small change can cripple it.

    Test: each core baseline whose measured runs have `changed_settings` has `variant` in its section. A table cannot
    show a change, so there it rests on the submitter's word.

    Example: `regimes run --set dqn.learning_rate=0.1`, with the result reported as `dqn`.

    Fix: write what was changed and why in `variant`, or train with the defaults.
    """
    fix = f'Add variant = "what was changed, and why" to the {submission.section()} section of each.'
    for benchmark in submission.benchmarks.values():
        changes = {
            name: listing(changed)
            for name in CORE_ALGORITHMS
            if (changed := changed_settings(name, benchmark)) and not submission.entry(name, benchmark).variant
        }
        for change, names in grouped(changes, changes.__getitem__).items():
            yield Ruling("fail", f"In {benchmark.name}, the settings of {listing(names)} are changed: {change}.", fix)
