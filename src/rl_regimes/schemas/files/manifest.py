"""`submission.toml`: what the submitter says about the runs beside it."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, JsonValue, NonNegativeInt, PositiveInt, Tag, WithJsonSchema

from rl_regimes.schemas.base import Model, Text, too_new
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.regime import Conditions, ReferenceScore

PROTOCOL_VERSION = "1.0"
MANIFEST_NAME = "submission.toml"
RUNS_FOLDER = "runs"
FAILURES_FOLDER = "failures"
LOGS_FOLDER = "logs"


def _supported(version: str) -> str:
    if _numbers(version) > _numbers(PROTOCOL_VERSION):
        raise too_new(version, PROTOCOL_VERSION)
    if version != PROTOCOL_VERSION:
        raise ValueError(f"there is no protocol {version!r:.40}")
    return version


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:2]]


def _shape(value: object) -> str:
    return "<word>" if isinstance(value, str) else "<other>"


ProtocolVersion = Annotated[str, AfterValidator(_supported), WithJsonSchema({"enum": [PROTOCOL_VERSION]})]
DeclaredCapacity = Annotated[
    Annotated[Literal["standard"], Tag("<word>")] | Annotated[Capacity, Tag("<other>")], Discriminator(_shape)
]
Reasons = Annotated[Annotated[Text, Tag("<word>")] | Annotated[tuple[Text, ...], Tag("<other>")], Discriminator(_shape)]


class AlgorithmEntry(Model):
    """What scores alone do not say of an algorithm."""

    builds_on: Text | None = None
    """The algorithm that this one modifies, or "none"."""
    builds_on_reason: Text | None = None
    """Why it builds on none."""
    included_because: Reasons | None = None
    """Why this comparator was chosen: one reason or a list of them."""
    capacity: DeclaredCapacity | None = None
    """A table of figures, or "standard" for a core baseline with the built-in network."""
    seeds: PositiveInt | None = None
    """The runs behind each published mean, where the table has no seed column."""
    tuning_trials: NonNegativeInt | None = None
    """How many configurations were tried before this one was kept; 0 for untouched defaults."""
    variant: Text | None = None
    """What was changed in a core baseline, and why."""
    source: Text | None = None
    """Whose scores these are, if they are quoted from elsewhere."""


class RegimeEntry(Model):
    """Naming a known regime declares its budget. A custom one also gives `family` and `budget_steps`."""

    suite: Text | None = None
    """The suite that was run, if not the regime's default."""
    conditions: Conditions = Conditions()
    """Those of the regime's table rows. Measured runs carry their own."""
    family: Text | None = None
    """The family of a custom regime, such as "atari"."""
    budget_steps: Annotated[int, Field(gt=0, le=2**53)] | None = None
    """The agent steps of training that a custom regime allows each run."""
    trial_of: Text | None = None
    """The regime that this one cuts short."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The defaults that a custom regime gives its algorithms."""


class SuiteEntry(Model):
    """A suite of the submitter's own."""

    tasks: Annotated[tuple[Text, ...], Field(min_length=1)]
    """The suite's tasks."""
    chosen_by: Text | None = None
    """How the tasks were chosen."""
    chosen_by_scores: bool | None = None
    """Whether some algorithm's scores played a part in that choice."""
    reference_scores: dict[str, ReferenceScore] = Field(default_factory=dict)
    """Each task's `random` and `reference` score, in place of the family's table."""


class Claim(Model):
    """That one algorithm beats another. The checker recomputes it."""

    algorithm: Text
    """The algorithm that is said to be better."""
    beats: Text
    """Another algorithm of the submission, or "all"."""
    regimes: Annotated[tuple[Text, ...], Field(min_length=1)]
    """The regimes in which the claim is said to hold."""
    metric: Text = "median"
    """median, mean, p20, iqm or optimality_gap."""
    suite: Text | None = None
    """The suite that the claim is about, if not the one that was run."""
    gain: float | None = None
    """(ours - theirs) / |theirs|, so 0.11 for 11%."""


class PinnedSubmission(Model):
    """Another submission, as it was when its hash was taken."""

    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """What `regimes hash` prints for it."""
    path: Text | None = None
    """Its folder, inside this one. Without a path, it is a pack, or `--reference` says where to look."""


Reference = Annotated[
    Annotated[Text, Tag("<word>")] | Annotated[PinnedSubmission, Tag("<other>")], Discriminator(_shape)
]


class Manifest(Model):
    """A submission's `submission.toml`."""

    protocol: ProtocolVersion
    """The version of the standard, written as protocol = "1.0"."""
    title: Text | None = None
    """What reports and boards call the submission."""
    proposes: Text | None = None
    """The new algorithm. Without one, the submission is a study of baselines."""
    scores: tuple[Text, ...] = ()
    """Score tables inside the submission's folder, as in scores = ["scores.csv"]."""
    scores_regime: Text | None = None
    """The regime of table rows that name none. It is needed only where there are several."""
    references: Annotated[tuple[Reference, ...], Field(max_length=100)] = ()
    """Where baselines that were not trained come from: the name of a pack or a reference, or { sha256 = "..." }."""
    algorithms: dict[str, AlgorithmEntry] = Field(default_factory=dict)
    """A section for each algorithm."""
    regimes: dict[str, RegimeEntry] = Field(default_factory=dict)
    """A section for each regime that was run."""
    suites: dict[str, SuiteEntry] = Field(default_factory=dict)
    """A section for each custom suite."""
    claims: tuple[Claim, ...] = ()
    """What the submission says that its scores show."""
