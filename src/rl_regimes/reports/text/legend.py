"""The sentence that explains the intervals in brackets of a leaderboard or an analysis."""

from pydantic import BaseModel

from rl_regimes.schemas.results.analyses import Analysis, CurveAnalysis, ProfileAnalysis, Trace
from rl_regimes.schemas.results.leaderboard import Estimate, Leaderboard


def bracket_legend(result: Leaderboard | Analysis | CurveAnalysis | ProfileAnalysis) -> list[str]:
    """Return a list of that one sentence, or an empty list if no value has an interval, as with published means."""
    if not has_interval(result):
        return []
    return [f"In brackets: 95% stratified bootstrap intervals ({result.resamples:,} resamples, seed {result.seed})."]


def has_interval(part: object) -> bool:
    """Return whether any estimate or curve inside `part` has a bootstrap interval."""
    if isinstance(part, Estimate | Trace):
        return part.low is not None
    if isinstance(part, BaseModel | dict):
        return any(map(has_interval, dict(part).values()))
    return isinstance(part, tuple | list) and any(map(has_interval, part))
