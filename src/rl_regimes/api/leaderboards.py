"""The public function `leaderboard`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rl_regimes.analysis.boards.build import build_leaderboard
from rl_regimes.analysis.stats.bootstrap import DEFAULT_RESAMPLES
from rl_regimes.api.arguments import PathLike
from rl_regimes.api.loading import Source
from rl_regimes.api.selection import selection
from rl_regimes.schemas.results.leaderboard import Leaderboard

if TYPE_CHECKING:
    pass


def leaderboard(
    *sources: Source,
    regime: str | None = None,
    suite: str | None = None,
    tasks: str | Sequence[str] | None = None,
    metric: str = "median",
    table: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    seed: int = 0,
    resamples: int = DEFAULT_RESAMPLES,
) -> Leaderboard:
    """Rank the sources' algorithms, a board for each regime. `regime` picks one, and names a bare table's."""
    chosen = selection(
        sources,
        regime=regime,
        suite=suite,
        tasks=tasks,
        metric=metric,
        table=table,
        references=references,
        seed=seed,
        resamples=resamples,
        allow_quoted=True,
    )
    return build_leaderboard(chosen.submissions, chosen.ranking, chosen.quoted)
