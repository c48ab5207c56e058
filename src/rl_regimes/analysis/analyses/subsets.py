"""Measures how a subset of tasks moves scores and ranks, against the full set, the rest, and random subsets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rl_regimes.analysis.boards.board_entries import BoardEntries, estimate_of, places_of
from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.analysis.stats.ranks import kendall_tau, order
from rl_regimes.schemas.definitions.metric import Floats, Metric, Scores
from rl_regimes.schemas.definitions.regime import ReferenceTable, Suite
from rl_regimes.schemas.results.analyses import Atari5Estimate, Placing, Spread, SuiteRow, SuiteSection

ATARI_5_TABLE = "human-random-atari5"
ATARI_5_WEIGHTS = {
    # Aitchison et al. 2023, in the alphabetical order that an entry keeps its tasks in.
    "battle_zone": 0.381975,
    "double_dunk": 0.06791,
    "name_this_game": 0.310804,
    "phoenix": 0.124126,
    "qbert": 0.080485,
}


def atari_5_estimate(scores: Scores) -> Floats:
    """Return Atari-5's estimate of the 57-game median. The fit is in percent, on a logarithmic scale."""
    logarithms = np.log10(1 + np.maximum(0, 100 * scores.task_means))
    return np.asarray((10 ** (logarithms @ list(ATARI_5_WEIGHTS.values())) - 1) / 100)


def suite_section(board: BoardEntries, subset: Suite) -> SuiteSection:
    """Compare `subset` with the board's suite, which must contain it and have a reference score for each task."""
    ranking, full = board.ranking, sorted(board.benchmark.suite.tasks)
    rest = [task for task in full if task not in subset.tasks]
    parts = {"subset": subset.tasks, "full": full, "rest": rest}
    placings = {part: _placings(board, tasks) for part, tasks in parts.items()}
    values = {part: [each.estimate.value or 0.0 for each in found.values()] for part, found in placings.items()}

    generator = np.random.default_rng(ranking.seed)
    drawn = [generator.choice(len(full), len(subset.tasks), replace=False) for _ in range(ranking.resamples)]
    at_random = np.array([_on_subsets(entry, drawn, ranking.by) for entry in board.ranked.values()])
    tau = kendall_tau(values["subset"], values["full"])
    random_taus = [each for column in at_random.T if (each := kendall_tau(column, values["full"])) is not None]
    rows = [
        SuiteRow(
            algorithm=label,
            **{part: found[label] for part, found in placings.items()},
            random_subsets=_spread(at_random[index], values["subset"][index]),
        )
        for index, label in enumerate(board.ranked)
    ]
    return SuiteSection(
        subset=subset.name,
        subset_tasks=subset.tasks,
        rest_tasks=tuple(rest),
        rows=tuple(rows),
        tau_with_full=tau,
        tau_with_rest=kendall_tau(values["subset"], values["rest"]),
        random_tau_with_full=_spread(np.array(random_taus), tau) if random_taus and tau is not None else None,
        **board.section(),
    )


def _placings(board: BoardEntries, tasks: Sequence[str]) -> dict[str, Placing]:
    entries = {label: replace(entry, tasks=tasks) for label, entry in board.ranked.items()}
    places = places_of(entries, board.ranking)
    return {
        label: Placing(estimate=estimate_of(entry, board.ranking), rank=places[label])
        for label, entry in entries.items()
    }


def _on_subsets(entry: Entry, subsets: Sequence[NDArray[np.int64]], metric: Metric) -> list[float]:
    assert entry.scores
    counts, tasks = entry.scores.counts, np.split(entry.scores.runs, entry.scores.starts[1:])
    return [float(metric.compute(Scores(np.concatenate([tasks[i] for i in each]), counts[each]))) for each in subsets]


def _spread(at_random: Floats, chosen: float) -> Spread:
    low, high = np.percentile(at_random, [2.5, 97.5])
    return Spread(low=low, high=high, share_below=(1 + order(chosen, at_random).mean()) / 2)


def atari_5_estimates(board: BoardEntries, table: ReferenceTable) -> tuple[list[Atari5Estimate], list[str]]:
    """Return an estimate for each entry that has the five games, and a note for each whose runs there are at fault."""
    ranking = replace(board.ranking, by=Metric("atari_5", "Atari-5's estimate of the 57-game median", atari_5_estimate))
    estimates, notes = [], []
    for label, board_entry in board.entries.items():
        five = replace(board_entry, entry=Entry(board_entry.entry.results, list(ATARI_5_WEIGHTS), table))
        if five.ranked_value(ranking.by) is not None:
            estimate = estimate_of(five.entry, ranking)
            estimates.append(
                Atari5Estimate(regime=board.name, algorithm=label, estimate=estimate, reference_table=table.name)
            )
        elif five.obstacles and not five.entry.missing_tasks:
            notes.append(f"In {board.name}, {label} has no Atari-5 estimate, because it {five.obstacles[0].reason}.")
    return estimates, notes
