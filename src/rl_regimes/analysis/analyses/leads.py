"""Finds who leads a board, and whether the lead is significant."""

from collections.abc import Sequence
from dataclasses import dataclass

from rl_regimes.analysis.boards.ranked_board import RankedBoard
from rl_regimes.analysis.stats.significance import CLAIM_LEVEL
from rl_regimes.schemas.definitions.metric import Metric
from rl_regimes.schemas.results.leaderboard import Estimate


@dataclass(frozen=True)
class Lead:
    """The top of one board under one metric. Entries are named by their labels, from the best down."""

    leaders: Sequence[str]
    """The entries that rank first. There are several in a tie."""
    rivals: Sequence[str]
    """Every other ranked entry."""
    margin: Estimate | None = None
    """By how much a sole leader is better than the runner-up."""
    close: Sequence[str] = ()
    """The rivals over which the lead is not significant."""
    untested: Sequence[str] = ()
    """The rivals against which the lead cannot be tested, because one side lacks the score of each run."""


def lead_of(board: RankedBoard, metric: Metric) -> Lead | None:
    """Test the leader against every rival, or return None if nobody is ranked.

    A lead must hold against all of them, so two-sided tests need no correction for their number. See Hung and Fithian
    2019, "Rank verification for exponential families".
    """
    places = board.places[metric.name]
    leaders = [label for label, place in places.items() if place == 1]
    rivals = [label for label, place in places.items() if place > 1]
    if len(leaders) != 1 or not rivals or board.board.unscaled:
        return Lead(leaders, rivals, untested=rivals) if leaders else None
    p_values = {rival: board.p_value(leaders[0], rival, metric) for rival in rivals}
    return Lead(
        leaders,
        rivals,
        _margin(board, leaders[0], rivals[0], metric),
        close=[rival for rival, p_value in p_values.items() if p_value is not None and p_value > CLAIM_LEVEL],
        untested=[rival for rival, p_value in p_values.items() if p_value is None],
    )


def _margin(board: RankedBoard, leader: str, rival: str, metric: Metric) -> Estimate:
    if lead := board.lead(leader, rival, metric):
        reach = metric.bounds[1] - metric.bounds[0]
        return lead.estimate((-reach, reach))
    ours, theirs = (board.estimate(label, metric).value or 0.0 for label in (leader, rival))
    return Estimate(value=metric.merit(ours - theirs))
