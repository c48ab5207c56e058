"""Principle V: task sets are not chosen by assuming that rankings carry over."""

from collections.abc import Iterator
from dataclasses import replace

from rl_regimes.plugins import Ruling, Suite, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.claims import describe
from rl_regimes.protocol.fix_commands import completion_command
from rl_regimes.protocol.rules.rankings import LEAST_SHARED_TASKS
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing


@rule("SET001", principle=5, needs_runs=False)
def task_missing(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Every algorithm has every task of the suite.

    Why: dropping a task after seeing its scores is choosing the suite by the result.

    Test: in each regime, each algorithm has a score on each task of that regime's suite. Tasks outside the suite are
    not looked at.

    Example: 25 of the games of `atari-26`.

    Fix: add the missing runs, or declare the suite that was really run and say how it was chosen.
    """
    for benchmark in submission.benchmarks.values():
        suite = benchmark.suite
        gaps = {name: tuple(t for t in suite.tasks if t not in run) for name, run in benchmark.by_algorithm.items()}
        for gap, names in grouped(gaps, gaps.__getitem__).items():
            if gap:
                yield Ruling(
                    "fail",
                    f"In {benchmark.name}, {len(gap)} of the {count(len(suite.tasks), 'task')} of {suite.name} "
                    f"are missing for {listing(names)}: {listing(gap)}.",
                    "Add those runs, or declare the suite that was really run.",
                    completion_command(submission, registry, benchmark, names),
                )


@rule("SET002", principle=5, needs_runs=False)
def suite_choice_not_stated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A custom suite says how its tasks were chosen.

    Why: tasks picked by how some algorithm scored favour algorithms like it.

    Test: each custom suite that was run, or that a claim names, has `chosen_by`.

    Example: `regimes run --task pong --task breakout`, with the manifest left as it was written.

    Fix: write `chosen_by` in the suite's section.
    """
    for suite in (*(each.suite for each in submission.benchmarks.values()), *submission.claimed_suites.values()):
        if not suite.chosen_by:
            yield Ruling(
                "unknown",
                f"How the tasks of {suite.name} were chosen is not stated.",
                f'Add chosen_by = "..." to {_place(suite, submission)}.',
                question=f"How were these tasks chosen: {listing(suite.tasks)}?",
            )


def _place(suite: Suite, submission: Submission) -> str:
    if submission.kind == "plan":
        return "the study" if suite.is_unnamed else f"[suites.{suite.name}] in the study"
    return f"[suites.{suite.name}] in {MANIFEST_NAME}"


@rule("SET003", principle=5, needs_runs=False, about="claims")
def claim_beyond_suite(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Claims name no wider suite than was run.

    Why: a subset's ranking is not the full set's.

    Test: where a claim has a `suite`, its algorithm ran every task of it, inside the suite of each regime that it
    names.

    Example: a claim about `atari-57` from runs on `atari-26`.

    Fix: run the other tasks, or name the suite that was run.
    """
    for claim in submission.manifest.claims:
        for name in claim.regimes:
            if claim.suite and (benchmark := submission.benchmarks.get(name)):
                ran = benchmark.suite_tasks_of(claim.algorithm)
                if beyond := [task for task in submission.claimed_suites[claim.suite].tasks if task not in ran]:
                    message = (
                        f"{describe(claim, submission)} is too wide: {name} lacks "
                        f"{count(len(beyond), 'task')} of it: {listing(beyond, most=4)}."
                    )
                    yield Ruling("fail", message, f'Run them, or write suite = "{benchmark.suite.name}" in the claim.')


@rule("SET004", principle=5, level="should", needs_runs=False)
def selected_suite_alone(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A suite chosen by how some algorithm scored is backed by an unselected one.

    Why: tasks kept because earlier agents did well on them favour agents like those.

    Test: where a suite that was run or is claimed has `chosen_by_scores`, the algorithms under study also have scores
    in the same regime on every task of a suite that was not so chosen. That one has at least 5 tasks, or more than
    the selected one. Another regime does not serve, since that would assume that rankings carry over.

    Example: `atari-100k` on `atari-26` alone.

    Fix: run `atari-55` or `atari-57` in that regime, or a suite of your own that is drawn from them without looking
    at scores.
    """
    for benchmark in submission.benchmarks.values():
        claims = (claim for claim in submission.manifest.claims if benchmark.name in claim.regimes)
        for suite in (benchmark.suite, *(submission.claimed_suites[claim.suite] for claim in claims if claim.suite)):
            if suite.chosen_by_scores is False:
                continue
            unselected = _unselected(suite, submission, registry)
            if any(_all_ran(each, benchmark, submission) for each in unselected):
                continue
            if suite.chosen_by_scores is None:
                yield Ruling(
                    "unknown",
                    f"Whether scores played a part in choosing {suite.name} is not stated.",
                    f"Add chosen_by_scores = true or false to {_place(suite, submission)}.",
                    question="Did the scores of any algorithm play a part in choosing the tasks?",
                )
            else:
                how = f" by {suite.chosen_by}" if registry.suites.is_built_in(suite.name) else " by scores"
                names = listing((each.name for each in unselected), "or") or "an unselected suite"
                message = f"{benchmark.name} rests on {suite.name} alone, which was chosen{how}."
                yield Ruling(
                    "fail",
                    message,
                    f"Also train on {names} there.",
                    _widening(benchmark, unselected, submission, registry),
                )


def _widening(benchmark: RegimeRuns, unselected: list[Suite], submission: Submission, registry: Registry) -> str | None:
    wider = [
        each for each in unselected if each.name in registry.suites and set(each.tasks) > set(benchmark.suite.tasks)
    ]
    # On a wider suite, the borrowed baselines would have to be trained after all.
    if not wider or benchmark.loans or any(result.imported for result in benchmark.results):
        return None
    widened = replace(benchmark, suite=min(wider, key=lambda suite: len(suite.tasks)))
    return completion_command(submission, registry, widened, benchmark.by_algorithm)


def _unselected(selected: Suite, submission: Submission, registry: Registry) -> list[Suite]:
    built_in = [suite for name, suite in registry.suites.items() if registry.suites.is_built_in(name)]
    return [
        suite
        for suite in (*built_in, *submission.own_suites.values())
        if suite.family == selected.family
        and suite.chosen_by_scores is False
        and len(suite.tasks) >= min(LEAST_SHARED_TASKS, len(selected.tasks) + 1)
    ]


def _all_ran(suite: Suite, benchmark: RegimeRuns, submission: Submission) -> bool:
    ran = [tasks for name in submission.studied if (tasks := benchmark.tasks_of(name))]
    return bool(ran) and all(tasks >= set(suite.tasks) for tasks in ran)
