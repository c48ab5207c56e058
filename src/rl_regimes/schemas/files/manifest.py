"""The manifest, `submission.toml`: what the submitter states about the runs and score tables in its folder."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, JsonValue, NonNegativeInt, PositiveInt, Tag, WithJsonSchema

from rl_regimes.schemas.base import Model, Text, too_new
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.regime import Conditions, ReferenceScore
from rl_regimes.utils import limits
from rl_regimes.utils.text import listing

PROTOCOL_VERSIONS = ("1.0", "2.0")
"""The versions of the standard that this release can apply, from the oldest to the newest."""
PROTOCOL_VERSION = PROTOCOL_VERSIONS[-1]
MANIFEST_NAME = "submission.toml"
RUNS_FOLDER = "runs"
FAILURES_FOLDER = "failures"
LOGS_FOLDER = "logs"


def _supported(version: str) -> str:
    if _major_minor(version) > _major_minor(PROTOCOL_VERSION):
        raise too_new(version, PROTOCOL_VERSION)
    if version not in PROTOCOL_VERSIONS:
        raise ValueError(
            f"found {version!r:.40}, but the protocol's versions are {listing(map(repr, PROTOCOL_VERSIONS))}"
        )
    return version


def is_at_least(version: str, other: str) -> bool:
    """Return whether a version of the protocol is `other` or a later one."""
    return _major_minor(version) >= _major_minor(other)


def _major_minor(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)[:2]]


def _union_tag(value: object) -> str:
    """Choose the branch of a union from the value's type, so that an error describes only that branch."""
    return "<word>" if isinstance(value, str) else "<other>"


ProtocolVersion = Annotated[str, AfterValidator(_supported), WithJsonSchema({"enum": list(PROTOCOL_VERSIONS)})]
DeclaredCapacity = Annotated[
    Annotated[Literal["standard"], Tag("<word>")] | Annotated[Capacity, Tag("<other>")], Discriminator(_union_tag)
]
Reasons = Annotated[
    Annotated[Text, Tag("<word>")] | Annotated[tuple[Text, ...], Tag("<other>")], Discriminator(_union_tag)
]


class AlgorithmEntry(Model):
    """The facts about one algorithm that its scores do not show."""

    label: Text | None = None
    """The name to print in a paper, such as "M-DQN". By default it is the id, or a core baseline's usual name."""
    builds_on: Text | None = None
    """The name of the algorithm that this one modifies (its parent), or "none"."""
    builds_on_reason: Text | None = None
    """The reason why the algorithm has no parent, which is required with builds_on = "none"."""
    included_because: Reasons | None = None
    """The reason why this algorithm was chosen for the comparison, or a list of reasons."""
    ablation_of: Text | None = None
    """The name of the algorithm of which this one is an ablation. An ablation may have fewer tasks, regimes and seeds.
    It is listed in reports, and is never ranked or claimed.
    """
    capacity: DeclaredCapacity | None = None
    """The network's size and value representation, as a table, or "standard" for a core baseline with the built-in
    network.
    """
    seeds: PositiveInt | None = None
    """The number of runs behind each published mean, for a score table that has no seed column."""
    tuning_trials: NonNegativeInt | None = None
    """The number of hyperparameter configurations that were tried before one was kept, or 0 for untuned defaults."""
    tuning_trials_in: dict[str, NonNegativeInt] = Field(default_factory=dict, max_length=limits.REGIMES.most)
    """The number of configurations that were tried in each named regime, where it differs from `tuning_trials`."""
    variant: Text | None = None
    """A description of what was changed in a core baseline, and why."""
    source: Text | None = None
    """The paper or other source of the algorithm's scores, if they are quoted from elsewhere."""

    def trials_in(self, regime: str) -> int | None:
        """Return the number of configurations that were tried in a regime, or `None` if it is not stated."""
        return self.tuning_trials_in.get(regime, self.tuning_trials)


class RegimeEntry(Model):
    """A regime that was run. A custom regime must give `family` and `budget_steps`; a known one need not."""

    suite: Text | None = None
    """The name of the suite of tasks that was run, if it is not the regime's default."""
    conditions: Conditions = Conditions()
    """The conditions of the scores that come from tables. Measured runs record their own conditions."""
    family: Text | None = None
    """The environment family of a custom regime, such as "atari"."""
    budget_steps: Annotated[int, Field(gt=0, le=2**53)] | None = None
    """The number of agent steps for which each run of a custom regime trains, or environment steps in `dmc`."""
    trial_of: Text | None = None
    """The name of the regime that this one is a trial of. A trial is a quick test that does not count as a regime."""
    based_on: Text | None = None
    """The name of the regime whose settings and conditions a custom one takes to another budget, as part of a sweep."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The default hyperparameters that a custom regime gives its algorithms."""


class SuiteEntry(Model):
    """A custom suite: a set of tasks that the submitter chose."""

    tasks: Annotated[tuple[Text, ...], Field(min_length=1, max_length=limits.TASKS.most)]
    """The ids of the suite's tasks."""
    chosen_by: Text | None = None
    """A description of how the suite's tasks were chosen."""
    chosen_by_scores: bool | None = None
    """Whether any algorithm's scores played a part in choosing the suite's tasks."""
    reference_scores: dict[str, ReferenceScore] = Field(default_factory=dict, max_length=limits.TASKS.most)
    """The `random` and `reference` scores that normalise each task, in place of those in the family's table."""


class FamilyEntry(Model):
    """A custom family of tasks with continuous actions, on which the seven core baselines cannot run."""

    actions: Literal["continuous"]
    """The kind of actions that the family's tasks have. Only a family with "continuous" ones names its own core."""
    core: Annotated[tuple[Text, ...], Field(min_length=1, max_length=limits.ALGORITHMS.most)]
    """The family's core baselines, which every regime must include, as in core = ["sac", "td3"]."""
    core_because: Text
    """The reason why these are the established baselines of the family. Every verdict shows it."""


class Claim(Model):
    """A claim that one algorithm beats another. The checker recomputes it from the scores."""

    algorithm: Text
    """The name of the algorithm that is claimed to be better."""
    beats: Text
    """The name of the algorithm that is claimed to be worse, or "all" for every other algorithm of the submission."""
    regimes: Annotated[tuple[Text, ...], Field(min_length=1, max_length=limits.MAX_CLAIM_REGIMES)]
    """The names of the regimes in which the claim is said to hold."""
    metric: Text = "median"
    """The aggregate metric that the claim is about: median, mean, p20, iqm, optimality_gap or a plugin's metric."""
    suite: Text | None = None
    """The name of the suite that the claim is about, if it is not the suite that was run."""
    gain: float | None = None
    """The claimed relative gain, (ours - theirs) / |theirs|. Write 0.11 for 11%."""


class PinnedSubmission(Model):
    """Another submission to borrow baselines from, identified by its hash so that its contents cannot change."""

    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """The hash of the other submission, as 64 hexadecimal digits, which `regimes hash` prints."""
    path: Text | None = None
    """The other submission's folder, inside this submission's. Without a path, it is looked for among the packs and in
    the folders given by `--reference` (`references=` in Python).
    """


Reference = Annotated[
    Annotated[Text, Tag("<word>")] | Annotated[PinnedSubmission, Tag("<other>")], Discriminator(_union_tag)
]


class Manifest(Model):
    """The contents of `submission.toml`, which describes the runs and score tables in its folder."""

    protocol: ProtocolVersion
    """The version of the standard that the file follows, written as protocol = "2.0"."""
    title: Text | None = None
    """The submission's name in reports and on leaderboards."""
    proposes: Text | None = None
    """The name of the new algorithm. A submission that proposes none is treated as a comparison of baselines."""
    scores: tuple[Text, ...] = ()
    """The score tables inside the submission's folder, as in scores = ["scores.csv"]."""
    scores_regime: Text | None = None
    """The regime of table rows that do not name one. This key is needed only if the manifest has several regimes."""
    references: Annotated[tuple[Reference, ...], Field(max_length=limits.MAX_REFERENCES)] = ()
    """The sources of borrowed baselines. Each is the name of a pack or of a bundled reference, or another submission's
    hash as { sha256 = "..." }.
    """
    algorithms: dict[str, AlgorithmEntry] = Field(default_factory=dict, max_length=limits.ALGORITHMS.most)
    """The facts about the algorithms, with one [algorithms.NAME] section for each."""
    regimes: dict[str, RegimeEntry] = Field(default_factory=dict, max_length=limits.REGIMES.most)
    """The regimes that were run, with one [regimes.NAME] section for each."""
    suites: dict[str, SuiteEntry] = Field(default_factory=dict, max_length=limits.MAX_SUITES)
    """The custom suites of tasks, with one [suites.NAME] section for each."""
    families: dict[str, FamilyEntry] = Field(default_factory=dict, max_length=limits.REGIMES.most)
    """The custom families that name their own core baselines, with one [families.NAME] section for each."""
    claims: Annotated[tuple[Claim, ...], Field(max_length=limits.MAX_CLAIMS)] = ()
    """The claims that the submission makes about its scores, with one [[claims]] section for each."""
