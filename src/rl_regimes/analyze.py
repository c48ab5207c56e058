"""The analyses of `regimes analyze`. Each returns a model whose fields are the keys of the command's JSON.

Every function takes sources as `rl_regimes.leaderboard` does, and the same `Options`. An entry is one algorithm from
one source. An entry that a leaderboard would not rank is left out of the analysis, and a note gives the reason.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from rl_regimes.analysis.analyses.bands import curve_section, in_frames, traced_profile_section
from rl_regimes.analysis.analyses.budgets import boards_by_budget, budget_curves, budget_notes
from rl_regimes.analysis.analyses.efficiency import efficiency_section
from rl_regimes.analysis.analyses.gains import gain_section
from rl_regimes.analysis.analyses.reversals import analyse_ranks
from rl_regimes.analysis.analyses.subsets import ATARI_5_TABLE, atari_5_estimates, suite_section
from rl_regimes.analysis.analyses.summaries import capacity_section
from rl_regimes.analysis.boards.board_entries import BoardEntries, entries_by_board, unranked_problem
from rl_regimes.api.analyses.labels import find_label, namesakes, notes_on_boards_without, require_ranked
from rl_regimes.api.analyses.task_sets import (
    definitions_of,
    find_subset,
    on_scaled_tasks,
    on_shared_tasks,
    on_widest_tasks,
)
from rl_regimes.api.arguments import as_list
from rl_regimes.api.loading import Source
from rl_regimes.api.registration import registry
from rl_regimes.api.selection import Options, Selection, selection
from rl_regimes.environments.atari import ATARI
from rl_regimes.protocol.lineage import parent_of
from rl_regimes.readers.submissions.selection import selected_regimes
from rl_regimes.schemas.results.analyses import (
    Atari5Estimate,
    CapacityAnalysis,
    CurveAnalysis,
    EfficiencyAnalysis,
    GainAnalysis,
    ProfileAnalysis,
    RankAnalysis,
    SuiteAnalysis,
)
from rl_regimes.schemas.results.budgets import BudgetAnalysis, BudgetSection
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name

__all__ = ["Options", "budgets", "capacity", "curves", "efficiency", "gain", "profile", "ranks", "suite"]

THRESHOLDS = (0, 0.1, 0.25, 0.5, 1, 2)
CURVE_METRICS = ("median", "mean", "p20")


def ranks(*sources: Source, at: Iterable[float] = (), **options: Unpack[Options]) -> RankAnalysis:
    """Rank the algorithms in each regime, and find the pairs that reverse and the learning curves that cross.

    Regimes with different suites are compared on the tasks that they share.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        at: Points of the learning curves to compare in place of regimes, in steps or in a table's iterations.
        **options: The keyword arguments that `Options` describes.

    Returns:
        The ranking at each stage, each reversal with its Holm-adjusted p-value, and the crossings.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if no entry can be ranked, the regimes share no task, or no curves cover a point of `at`.
    """
    at = list(at)
    chosen, notes = on_shared_tasks(selection(sources, options, allow_quoted=not at))
    boards = entries_by_board(chosen.submissions, chosen.ranking)
    found = analyse_ranks(boards, chosen.quoted, at, chosen.ranking, notes)
    return found.model_copy(update={"namesakes": namesakes(boards)})


def curves(*sources: Source, per_task: bool = False, frames: bool = False, **options: Unpack[Options]) -> CurveAnalysis:
    """Compute learning curves with 95% confidence bands, for each regime.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        per_task: Whether to give each task's mean raw score, in place of aggregates of normalised scores.
        frames: Whether to count emulator frames in place of agent steps.
        **options: The keyword arguments that `Options` describes. Without `metric`, there are curves of the median, the
            mean and the 20th percentile.

    Returns:
        A section for each board, with a curve for each entry under each metric or task.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if no entry has learning curves, or `frames` is set for curves that count iterations.
    """
    chosen = selection(sources, options)
    boards, ranking = entries_by_board(chosen.submissions, chosen.ranking), chosen.ranking
    metrics = [ranking.by] if "metric" in options else [registry().metrics[name] for name in CURVE_METRICS]
    sections = []
    for board in boards:
        section = curve_section(board, metrics, per_task=per_task)
        family = board.benchmark.suite.family
        sections.append(in_frames(section, definitions_of(board).frames_per_step(family)) if frames else section)
    if not any(section.curves for section in sections):
        raise _no_curves("curves", boards)
    return CurveAnalysis(
        per_task=per_task,
        **ranking.sampling,
        sections=tuple(sections),
        namesakes=namesakes(boards),
    )


def budgets(*sources: Source, **options: Unpack[Options]) -> BudgetAnalysis:
    """Follow each algorithm's final score across training budgets, and find where two algorithms change places.

    Each regime gives one budget. Regimes with different suites are compared on the tasks that they share.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        **options: The keyword arguments that `Options` describes. Without `metric`, there are curves of the median, the
            mean and the 20th percentile.

    Returns:
        Each entry's score at each budget with a 95% interval, and each crossing with the budgets that enclose it.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if entries are ranked at fewer than two budgets, or two boards have one budget.
    """
    chosen, notes = on_shared_tasks(selection(sources, options))
    boards, ranking = entries_by_board(chosen.submissions, chosen.ranking), chosen.ranking
    by_budget = boards_by_budget(boards)
    metrics = [ranking.by] if "metric" in options else [registry().metrics[name] for name in CURVE_METRICS]
    found = {metric.name: budget_curves(by_budget, metric) for metric in metrics}
    return BudgetAnalysis(
        **ranking.sampling,
        sections=tuple(BudgetSection(budget_steps=steps, **board.section()) for steps, board in by_budget.items()),
        curves={metric: tuple(traces) for metric, (traces, _) in found.items()},
        crossings=tuple(crossing for _, crossings in found.values() for crossing in crossings),
        notes=(*notes, *budget_notes(boards, by_budget)),
        namesakes=namesakes(boards),
    )


def gain(
    *sources: Source, algorithm: str | None = None, parent: str | None = None, **options: Unpack[Options]
) -> GainAnalysis:
    """Compare one algorithm with each other entry, in each regime.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        algorithm: The algorithm to compare. By default, the one that a manifest proposes.
        parent: The algorithm that it builds on. By default, the `builds_on` of its manifest or of a built-in baseline.
        **options: The keyword arguments that `Options` describes.

    Returns:
        The difference, the relative gain and the probability of improvement over each rival, with 95% intervals.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if `algorithm` or `parent` is unknown, ambiguous, or not ranked in any regime.
    """
    chosen = selection(sources, options)
    boards = entries_by_board(chosen.submissions, chosen.ranking)
    label = find_label(algorithm, boards)
    if parent:
        named = find_label(parent, boards, "parent")
        if named == label:
            raise InputError(
                Problem("parent", f"{label} cannot build on itself.", "name another algorithm as its parent.")
            )
        parent = next(board.entries[named].algorithm for board in boards if named in board.ranked)
    sections = []
    for board in (board for board in boards if label in board.ranked):
        own = board.entries[label]
        sections.append(gain_section(board, label, parent or parent_of(own.algorithm, own.submission, registry())))
    return GainAnalysis(
        **_method(chosen, boards), sections=tuple(sections), notes=tuple(notes_on_boards_without(label, boards))
    )


def capacity(*sources: Source, **options: Unpack[Options]) -> CapacityAnalysis:
    """List each algorithm's parameters, value representation and FLOPs beside its score, in each regime.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        **options: The keyword arguments that `Options` describes.

    Returns:
        A section for each board, with a row for each ranked entry.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
    """
    chosen = selection(sources, options)
    boards = entries_by_board(chosen.submissions, chosen.ranking)
    return CapacityAnalysis(**_method(chosen, boards), sections=tuple(map(capacity_section, boards)))


def efficiency(
    *sources: Source,
    algorithm: str | None = None,
    at: float | None = None,
    level_from: str | None = None,
    **options: Unpack[Options],
) -> EfficiencyAnalysis:
    """Find the steps that each entry needs to reach one algorithm's score, on each task and overall.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        algorithm: The algorithm whose score is the level to reach. By default, the one that a manifest proposes.
        at: The point of its learning curves at which to take the level. By default, the end of training.
        level_from: The regime from which to take the level. By default, each regime uses its own.
        **options: The keyword arguments that `Options` describes.

    Returns:
        For each entry, the first point of its curves that reaches the level, or None if it never does.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if `algorithm` is unknown or not ranked, no entry has learning curves, or its curves miss `at`.
    """
    shown = options.pop("regime", None) if level_from else None  # The level's regime must be read too.
    chosen, notes = selection(sources, options), list[str]()
    if level_from:
        chosen, notes = on_shared_tasks(chosen)
    boards = entries_by_board(chosen.submissions, chosen.ranking)
    label = find_label(algorithm, boards)
    holders = [board for board in boards if label in board.ranked]
    pairs = [(board, board) for board in holders]
    if level_from:
        source = next((board for board in holders if level_from in (board.name, board.benchmark.name)), None)
        if not source:
            named = [board for board in boards if level_from in (board.name, board.benchmark.name)]
            require_ranked("level_from", label, named)
            raise InputError(
                unknown_name("level_from", f"regime of {label}", level_from, [each.name for each in holders])
            )
        names = selected_regimes(chosen.submissions, shown, registry())
        pairs = [(board, source) for board in boards if board.benchmark.name in names]
    else:
        notes += notes_on_boards_without(label, boards)
    sections = [efficiency_section(board, source, label, at) for board, source in pairs]
    if not any(section.rows for section in sections):
        raise _no_curves("efficiency", boards)
    return EfficiencyAnalysis(**_method(chosen, boards), sections=tuple(sections), notes=tuple(notes))


def suite(*sources: Source, full: str | None = None, **options: Unpack[Options]) -> SuiteAnalysis:
    """Measure how much ranking on a subset of the tasks changes scores and ranks.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        full: The suite to compare the subset with. By default, every task of each source's entry that ran the most.
        **options: The keyword arguments that `Options` describes. Here `suite` or `tasks` names the subset, which on
            Atari is `atari-26` by default.

    Returns:
        Scores and ranks on the subset, the full set and the remaining tasks, and their spread over random subsets of
        the same size. On Atari, also Atari-5's estimate of the 57-game median.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
            Also if the subset is not a proper subset of the tasks that were run, or no entry can be ranked.
    """
    name, tasks = options.pop("suite", None), as_list(options.pop("tasks", None))
    if name and tasks:
        raise InputError(
            Problem(
                "suite", "both a suite and tasks are named.", "remove `suite` or `tasks`.", "remove --suite or --task."
            )
        )
    options["suite"] = full
    chosen = selection(sources, options)
    if not full:
        chosen = on_widest_tasks(chosen)
    problems, sections, estimates, unestimated = Problems(), [], list[Atari5Estimate](), list[str]()
    boards = entries_by_board([each.with_benchmarks(on_scaled_tasks) for each in chosen.submissions], chosen.ranking)
    for board in boards:
        if board.benchmark.suite.family == ATARI.name:
            found, faulty = atari_5_estimates(board, ATARI.tables[ATARI_5_TABLE])
            estimates += found
            unestimated += faulty
        with problems.gathered():
            sections.append(suite_section(board, find_subset(board, name, tasks)))
    # Five games are all that Atari-5 needs. Any other request must give a comparison.
    if not sections and not (estimates and name == "atari-5"):
        raise problems.error()
    notes = (*(f"Not compared: {problem.cause}" for problem in problems.error().problems), *unestimated)
    return SuiteAnalysis(**_method(chosen, boards), sections=tuple(sections), atari_5=tuple(estimates), notes=notes)


def profile(*sources: Source, thresholds: Iterable[float] = THRESHOLDS, **options: Unpack[Options]) -> ProfileAnalysis:
    """Compute performance profiles: the share of each entry's runs that score above each threshold.

    Args:
        *sources: The results to analyse, in any form that `rl_regimes.leaderboard` takes.
        thresholds: The normalised scores at which to report the shares.
        **options: The keyword arguments that `Options` describes.

    Returns:
        A section for each board, with each entry's shares and their 95% intervals, and the same on a fine grid.

    Raises:
        InputError: If a source cannot be read or an argument is not valid.
    """
    levels = sorted(set(map(float, thresholds)))
    if not levels or not all(map(math.isfinite, levels)):
        raise InputError(Problem("thresholds", f"found {levels}.", "give one or more finite numbers."))
    chosen = selection(sources, options)
    boards = entries_by_board(chosen.submissions, chosen.ranking)
    return ProfileAnalysis(
        **chosen.ranking.sampling,
        thresholds=tuple(levels),
        sections=tuple(traced_profile_section(board, levels) for board in boards),
        namesakes=namesakes(boards),
    )


def _method(chosen: Selection, boards: Sequence[BoardEntries]) -> dict[str, Any]:
    return chosen.ranking.method | {"namesakes": namesakes(boards)}


def _no_curves(where: str, boards: Sequence[BoardEntries]) -> InputError:
    cause = "no entry has learning curves on every task."
    fix = "give runs that `regimes run` measured, or a table with a step, frame or iteration column."
    if not (unranked := [board.why_unranked() for board in boards if not board.ranked]):
        return InputError(Problem(where, cause, fix))
    return InputError(
        unranked_problem(
            where,
            " ".join([cause, *unranked]),
            [board for board in boards if not board.ranked],
            fix=f"{fix} Name the tasks that were run with `suite` or `tasks`.",
            cli_fix=f"{fix} Name the tasks that were run with --suite or --task.",
        )
    )
