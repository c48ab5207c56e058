"""Narrows or widens the tasks of each regime to those that an analysis compares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from rl_regimes.analysis.boards.board_entries import BoardEntries, unranked_problem
from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.api.registration import registry
from rl_regimes.api.selection import Selection
from rl_regimes.environments.atari import ATARI
from rl_regimes.plugins import Suite
from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import count, listing

_NAME_A_SUBSET = ("name a smaller subset with `suite` or `tasks`.", "name a smaller subset with --suite or --task.")


def on_shared_tasks(chosen: Selection) -> tuple[Selection, list[str]]:
    """Narrow every regime to the tasks that all share, so that a change of rank is not due to a change of tasks."""
    benchmarks = [benchmark for submission in chosen.submissions for benchmark in submission.benchmarks.values()]
    suites = [*(each.suite for each in benchmarks), *(each.suite for each in chosen.quoted)]
    shared = set.intersection(*(set(each.tasks) for each in suites))
    if all(set(each.tasks) == shared for each in suites):
        return chosen, []
    names = listing(dict.fromkeys(each.name for each in suites))
    if not shared:
        fix, cli_fix = "name the tasks with `suite` or `tasks`.", "name the tasks with --suite or --task."
        raise InputError(Problem("suite", f"{names} share no task.", fix, cli_fix))
    if short := [each.name for each in chosen.quoted if set(each.suite.tasks) != shared]:
        cause = f"{names} share {count(len(shared), 'task')}, and this table has aggregates of its whole suite only."
        raise InputError(Problem(listing(short), cause, f"remove {listing(short)} from the sources."))
    common = _suite_of(suites[0].family, shared)
    submissions = [
        each.with_benchmarks(lambda benchmark: replace(benchmark, suite=common)) for each in chosen.submissions
    ]
    return replace(chosen, submissions=submissions), [f"On the {count(len(shared), 'task')} that {names} share."]


def on_widest_tasks(chosen: Selection) -> Selection:
    """Widen each regime's suite to the tasks of its entry that ran the most, preferring entries that may be ranked."""

    def widened(submission: Submission, benchmark: RegimeRuns) -> RegimeRuns:
        entries = [
            Entry(benchmark.results_of(name), sorted(by_task.keys() & benchmark.reference.scores), benchmark.reference)
            for name, by_task in benchmark.by_algorithm.items()
        ]
        sound = [each for each in entries if each.tasks and not any(find_obstacles(each, submission, benchmark))]
        widest = max((entry.tasks for entry in sound or entries), key=len)
        return replace(benchmark, suite=_suite_of(benchmark.suite.family, widest))

    find_obstacles = chosen.ranking.find_obstacles
    return replace(chosen, submissions=[each.with_benchmarks(partial(widened, each)) for each in chosen.submissions])


def on_scaled_tasks(benchmark: RegimeRuns) -> RegimeRuns:
    """Narrow the regime's suite to the tasks that have reference scores."""
    tasks = [task for task in benchmark.suite.tasks if task in benchmark.reference.scores]
    whole = len(tasks) == len(benchmark.suite.tasks)
    return benchmark if whole else replace(benchmark, suite=_suite_of(benchmark.suite.family, tasks))


def find_subset(board: BoardEntries, name: str | None, tasks: Sequence[str]) -> Suite:
    definitions, full = definitions_of(board), board.benchmark.suite
    if tasks:
        subset = _suite_of(full.family, {definitions.task(task, full.family, "task") for task in tasks})
    elif name or full.family == ATARI.name:
        subset = definitions.suite(name or "atari-26", full.family, "suite")
    else:
        raise InputError(Problem("suite", f"{board.name} has no usual subset, as Atari has atari-26.", *_NAME_A_SUBSET))
    if outside := [task for task in subset.tasks if task not in full.tasks]:
        cause = f"in {board.name} the full set lacks scores or reference scores of {listing(outside)}."
        raise InputError(Problem("suite", cause, "name a subset of the tasks that were run."))
    if len(subset.tasks) == len(full.tasks):
        raise InputError(Problem("suite", f"in {board.name} no task was run beyond {subset.name}.", *_NAME_A_SUBSET))
    if not board.ranked:
        cause = f"nothing can be ranked. {board.why_unranked()}"
        fix, cli_fix = (f"name a suite that the entries ran with {name}." for name in ("`full`", "--full"))
        raise InputError(unranked_problem("suite", cause, [board], fix=fix, cli_fix=cli_fix))
    return subset


def definitions_of(board: BoardEntries) -> Definitions:
    own = next(iter(board.entries.values())).submission
    return Definitions(own.manifest, registry(), str(own.path))


def _suite_of(family: str, tasks: Iterable[str]) -> Suite:
    names = tuple(sorted(tasks))
    return registry().suite_of(names) or Suite(name=count(len(names), "task"), family=family, tasks=names)
