"""What the brackets of a board or an analysis mean."""

from pydantic import BaseModel

from rl_regimes.schemas.results.analyses import Analysis, CurveAnalysis, ProfileAnalysis, Trace
from rl_regimes.schemas.results.leaderboard import Estimate, Leaderboard


def bracket_legend(result: Leaderboard | Analysis | CurveAnalysis | ProfileAnalysis) -> list[str]:
    """One sentence, or none where no figure has an interval, as with published means."""
    if not has_interval(result):
        return []
    return [f"In brackets: 95% stratified bootstrap intervals ({result.resamples:,} resamples, seed {result.seed})."]


def has_interval(part: object) -> bool:
    """Whether any figure inside it has one."""
    if isinstance(part, Estimate | Trace):
        return part.low is not None
    if isinstance(part, BaseModel | dict):
        return any(map(has_interval, dict(part).values()))
    return isinstance(part, tuple | list) and any(map(has_interval, part))
