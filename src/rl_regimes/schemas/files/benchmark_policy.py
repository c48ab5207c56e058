"""What the keeper of a benchmark asks for beyond the standard. A policy can only add to it."""

from pydantic import ConfigDict, Field

from rl_regimes.schemas.base import Model, Text
from rl_regimes.schemas.definitions.evidence import Evidence
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.schemas.files.manifest import ProtocolVersion

EVERY_WARNING = "should"
REPLAY_RULE = "INT010"


class RequiredRegime(Model):
    """A regime that every submission must have run."""

    suite: Text | None = None
    """A suite whose tasks must all be in the submission's, if not the regime's default."""
    conditions: Conditions = Conditions()
    """Conditions that it must have used, where they are not the regime's defaults."""


class BenchmarkPolicy(Model):
    """A file for `regimes check --policy`."""

    model_config = ConfigDict(title="Policy")

    protocol: ProtocolVersion
    """The version of the standard, written as protocol = "1.0"."""
    title: Text | None = None
    """What reports call the policy."""
    evidence: Evidence = "declared"
    """The least evidence level of every entry. "replayed" makes the check replay."""
    must_pass: tuple[Text, ...] = ()
    """Ids of SHOULD rules or of plugins' rules. "should" stands for all of the standard's SHOULD rules."""
    regimes: dict[str, RequiredRegime] = Field(default_factory=dict)
    """A section for each regime that is required."""

    @property
    def needs_replay(self) -> bool:
        return self.evidence == "replayed" or REPLAY_RULE in self.must_pass
