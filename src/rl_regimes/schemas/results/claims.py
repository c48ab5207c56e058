"""Comparisons between two entries, and the verdicts on claims that rest on them."""

from typing import Literal

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.files.manifest import Claim
from rl_regimes.schemas.results.leaderboard import Estimate

ClaimVerdict = Literal["contradicted", "wider_than_evidence", "untestable", "not_significant", "supported"]
"""From the worst to the best."""


class Comparison(Model):
    """One algorithm against another, in one regime and under one metric."""

    regime: str
    """Where they are compared."""
    suite: str
    """The tasks that the metric is taken over."""
    reference_table: str
    """The scores by which they are normalised."""
    metric: str
    """The aggregate of normalised scores."""
    algorithm: str
    """Whose gain this is."""
    rival: str
    """Whom it is over."""
    ours: float
    """The algorithm's metric."""
    theirs: float
    """The rival's metric."""
    difference: Estimate
    """ours - theirs."""
    gain: Estimate
    """(ours - theirs) / |theirs|. It has no interval where the rival's resamples reach zero."""
    ahead: bool
    """Whether the algorithm's point estimate is the better one. A tie is not."""
    significant: bool | None
    """Whether the difference's interval excludes zero, on the point estimate's side. Null without an interval."""

    def __str__(self) -> str:
        return (
            f"in {self.regime} the {self.metric} of {self.algorithm} is {self.ours:z.4f} "
            f"and that of {self.rival} is {self.theirs:z.4f}"
        )


class Gain(Comparison):
    """A proposed algorithm against another entry, whether or not a claim is made."""

    roles: tuple[Literal["parent", "strongest_core"], ...]
    """What the rival is to it. The strongest core baseline is the one under this metric."""


class Judgement(Model):
    """A claim in one of its regimes, under one metric."""

    regime: str
    """One that the claim names."""
    metric: str
    """The claim's own, or another."""
    verdict: ClaimVerdict
    """What the scores say of the claim there."""
    reason: str | None = None
    """Why it is not supported."""
    comparison: Comparison | None = None
    """Against the rival, or the strongest of "all". Null where none can be made."""
    metric_failed: bool = False
    """Whether a plugin's metric, by raising or by giving no number, is all that keeps it from being tested."""


class JudgedClaim(Model):
    """A claim of the manifest, recomputed."""

    claim: Claim
    """As the manifest makes it."""
    statement: str
    """The claim in words."""
    verdict: ClaimVerdict
    """The worst over its regimes, under its own metric."""
    judgements: tuple[Judgement, ...]
    """For each of its regimes, under each metric."""

    @property
    def as_made(self) -> list[Judgement]:
        return [each for each in self.judgements if each.metric == self.claim.metric]
