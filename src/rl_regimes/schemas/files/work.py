"""What the harness keeps under a folder's `work/` while a study is under way. A submission needs none of it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt

from rl_regimes.schemas.base import Model, Text, too_new
from rl_regimes.schemas.definitions.regime import Conditions
from rl_regimes.schemas.files.run import Evaluation

WORK_FOLDER = "work"
WORK_FORMAT = 2
"""Format 1 is the same, but that its checkpoints have no separate files of experience and no cohort is halved."""


def _not_newer(version: object) -> object:
    if isinstance(version, int) and version > WORK_FORMAT:
        raise too_new(version, WORK_FORMAT)
    return version


WorkFormat = Annotated[Literal[1, 2], BeforeValidator(_not_newer)]


class CohortRecord(Model):
    """Which runs train together, and on what terms."""

    regime: Text
    regime_version: PositiveInt
    algorithm: Text
    runs: tuple[tuple[Text, NonNegativeInt], ...]
    """Each one's task and seed."""
    steps: PositiveInt
    conditions: Conditions
    settings: dict[str, JsonValue]


class CohortIndex(Model):
    """`work/cohorts.json`: every cohort that the folder's studies have planned."""

    format: WorkFormat
    cohorts: tuple[CohortRecord, ...]


class Halving(Model):
    """`work/halved/COHORT.json`: the cohort of this name did not fit its device, and is trained as two halves."""

    format: WorkFormat
    cause: str


class ActionLog(Model):
    """How to bring a training environment back to where it was: a seeded reset, and the actions since."""

    reseeds: NonNegativeInt
    actions: str
    """Packed as an episode's are."""
    frames: NonNegativeInt
    """Played since training began."""
    observation_crc: NonNegativeInt
    """Of the observation that those actions lead to."""


class Fault(Model):
    cause: str
    traceback: str

    @property
    def has_traceback(self) -> bool:
        """Return whether an exception was raised. For any other failure, `traceback` only repeats `cause`."""
        return self.traceback.strip() != self.cause.strip()


Stretch = tuple[NonNegativeInt, NonNegativeInt]
"""The steps of training after the first number, up to the second."""


class Progress(Model):
    """The harness's part of a checkpoint."""

    format: WorkFormat
    cohort: CohortRecord
    means: str
    """The algorithm's code, the device and the arithmetic, in words."""
    earlier_means: tuple[str, ...]
    """Others that it has been resumed from, each with its last step."""
    steps: NonNegativeInt
    seconds: NonNegativeFloat
    next_actions: tuple[int, ...]
    trails: tuple[ActionLog, ...]
    curves: tuple[tuple[Evaluation, ...], ...]
    faults: dict[int, Fault]
    """Of the runs that have failed, by their place in the cohort."""
    experience: tuple[Stretch, ...] = ()
    """The files of experience that the agent needs beside its own, the oldest first."""
