"""A study: the grid of runs to train, from a file, from flags or from both."""

from typing import Annotated

from pydantic import Discriminator, Field, JsonValue, PositiveInt, Tag

from rl_regimes.schemas.base import Model, Text
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.schemas.files.manifest import AlgorithmEntry, Claim, ProtocolVersion, Reference, SuiteEntry


class StudyRegime(Model):
    """A regime of the study's own. An empty section names a known one."""

    family: Text | None = None
    """Whose tasks it runs: "gymnasium" for any Gymnasium id with discrete actions, "atari" or "control"."""
    budget_steps: Annotated[int, Field(gt=0, le=2**53)] | None = None
    """The agent steps of training for each run."""
    suite: Text | None = None
    """The name of a known suite, or of one under [suites]."""
    conditions: Conditions = Conditions()
    """In place of the family's usual ones."""
    curve_every_steps: PositiveInt | None = None
    """How often the policy is evaluated for learning curves; by default five times in all."""
    curve_episodes: PositiveInt = 10
    """The episodes of each evaluation before the last."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Defaults that suit the regime, for every algorithm that has them. They make no algorithm a variant."""


StudyRegimes = Annotated[
    Annotated[tuple[Text, ...], Tag("<names>")] | Annotated[dict[str, StudyRegime], Tag("<sections>")],
    Discriminator(lambda value: "<sections>" if isinstance(value, dict) else "<names>"),
]


class Study(Model):
    """A study file, for `regimes run` to train and `regimes check` to judge beforehand."""

    protocol: ProtocolVersion
    """The version of the standard, written as protocol = "1.0"."""
    title: Text | None = None
    """The submission's title."""
    proposes: Text | None = None
    """The new algorithm, which must be among `algorithms`."""
    algorithms: tuple[Text, ...] = ("core",)
    """Algorithm ids; "core" names all seven baselines."""
    regimes: StudyRegimes = ()
    """The regimes to train in: a list of known ones, or a section for each."""
    suites: dict[str, SuiteEntry] = Field(default_factory=dict)
    """A section for each suite of the study's own."""
    suite: Text | None = None
    """A suite to run in place of each regime's default."""
    tasks: tuple[Text, ...] = ()
    """Tasks that make a custom suite."""
    chosen_by: Text | None = None
    """How those tasks were chosen."""
    chosen_by_scores: bool | None = None
    """Whether some algorithm's scores played a part in that choice."""
    seeds: PositiveInt = 5
    """Runs for each algorithm, regime and task: seeds 0 to N-1."""
    steps: PositiveInt | None = None
    """Stop after this many steps, which makes a trial."""
    eval_episodes: PositiveInt | None = None
    """Evaluate on this many episodes, which makes a trial."""
    cohort_size: PositiveInt | None = None
    """The most runs to train in lockstep, in place of what the device suggests."""
    conditions: Conditions = Conditions()
    """Conditions to use in place of the regimes' defaults."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """KEY sets it for every algorithm that has it, ALGORITHM.KEY for one."""
    about: dict[str, AlgorithmEntry] = Field(default_factory=dict)
    """Sections that become the manifest's [algorithms.NAME]."""
    references: tuple[Reference, ...] = ()
    """As in the manifest, to which they are added."""
    claims: tuple[Claim, ...] = ()
    """What the study is meant to show. They are added to the manifest before any score exists."""

    @property
    def own_regimes(self) -> dict[str, StudyRegime]:
        sections = self.regimes if isinstance(self.regimes, dict) else {}
        return {name: section for name, section in sections.items() if section != StudyRegime()}
