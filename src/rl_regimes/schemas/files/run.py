"""The record of one measured run, as stored under a submission's `runs/`."""

import base64
import re
import zlib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt

from rl_regimes.schemas.base import Model, Text, too_new
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.regime import Conditions

RUN_FORMAT = 1
MAX_EPISODE_STEPS = 10_000_000
PASSED_IN = "passed in"
"""Ends the name of a provider whose objects came from a script or a notebook."""
LENT_LOOP = "loop"
"""The key in `providers` that marks a run made with `lend`."""
TRAINED_ONCE_WITH = "trained_once_with"
"""The key in `arithmetic` that names another algorithm whose run is this very run."""

Count = Annotated[int, Field(ge=0, le=2**53)]


def pack_actions(actions: Iterable[int]) -> str:
    """One byte for each action, compressed with zlib and written in Base64."""
    return base64.b64encode(zlib.compress(bytes(actions), 9)).decode("ascii")


def unpack_actions(packed: str) -> list[int]:
    """Raises `ValueError` if the text is damaged, or holds more than an episode may."""
    inflater = zlib.decompressobj()
    try:
        actions = inflater.decompress(base64.b64decode(packed, validate=True), MAX_EPISODE_STEPS + 1)
    except (ValueError, zlib.error):
        raise ValueError("its actions cannot be decoded") from None
    if len(actions) > MAX_EPISODE_STEPS:
        raise ValueError(f"its actions are over the limit of {MAX_EPISODE_STEPS:,}")
    if not inflater.eof:
        raise ValueError("its actions are cut short")
    return list(actions)


def _not_newer(version: object) -> object:
    if isinstance(version, int) and version > RUN_FORMAT:
        raise too_new(version, RUN_FORMAT)
    return version


class Episode(Model):
    """One whole evaluation episode. Its seed and its actions are enough to play it again."""

    # A score that is not finite must reach the checker, whose business it is.
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    seed: NonNegativeInt
    """The first 31 bits of the SHA-256 of eval/<task>/<run seed>/<step>/<episode index>."""
    score: float
    """The sum of raw rewards."""
    steps: NonNegativeInt
    """The episode's length in agent steps."""
    actions: str | None = None
    """One byte for each action, compressed with zlib, in Base64. Only the last evaluation keeps them."""


class Evaluation(Model):
    """The frozen policy's episodes at one point of training."""

    step: Count
    """Training steps taken before the policy was frozen."""
    episodes: Annotated[tuple[Episode, ...], Field(min_length=1)]
    """In the order of their indices."""

    @property
    def score(self) -> float:
        return sum(episode.score for episode in self.episodes) / len(self.episodes)


class Device(Model):
    """What a run was trained on."""

    kind: Text
    """`cpu`, `gpu` or `tpu`."""
    name: Text
    """The processor's model."""


class Provider(Model):
    """Where an algorithm's code came from."""

    distribution: Text
    """An installed distribution's name, or a plugin file's."""
    version: Text | None = None
    """The distribution's version, or the start of the file's SHA-256."""

    @property
    def kind(self) -> Literal["installed", "file", "script"]:
        """How the code was loaded: by pip, as a file or a module through `--plugin`, or as a script's own object."""
        if self.distribution.endswith(PASSED_IN):
            return "script"
        # Code that is not installed is recorded with a digest in place of a version.
        return "file" if re.fullmatch("[0-9a-f]{12}", self.version or "") else "installed"

    def __str__(self) -> str:
        return " ".join(filter(None, (self.distribution, self.version)))


class Run(Model):
    """One algorithm, regime, task and seed, as the harness counted it."""

    format: Annotated[Literal[1], BeforeValidator(_not_newer)]
    """The version of this file's layout. A higher one needs a newer rl-regimes."""
    algorithm: Text
    """The algorithm's id."""
    regime: Text
    """A built-in regime, or one that the manifest defines."""
    regime_version: PositiveInt
    """The version of that regime."""
    task: Text
    """The task's id."""
    seed: NonNegativeInt
    """The run's number, from which all of its seeds are derived."""
    conditions: Conditions
    """What it was trained and evaluated under."""
    settings: dict[str, JsonValue]
    """Every setting of the algorithm."""
    changed_settings: tuple[str, ...]
    """The settings that differ from the algorithm's defaults for the regime."""
    capacity: Capacity
    """Of the network that was trained."""
    train_steps: Count
    """Agent steps of training."""
    train_frames: Count
    """Frames that the agent's actions played; the idle frames of a reset are not among them."""
    train_seconds: NonNegativeFloat
    """For the whole cohort, compilation included and evaluation left out."""
    cohort_size: PositiveInt
    """How many runs were trained in lockstep, which can move float results."""
    device: Device
    """What it was trained on."""
    arithmetic: dict[str, str] = Field(default_factory=dict)
    """Choices that move float results, such as the precision of products."""
    providers: dict[str, Provider] = Field(default_factory=dict)
    """The code behind its `algorithm`, `family` and `regime`. A run made with `lend` also has `loop`."""
    observation: Text | None = None
    """What the agent saw, where that is not the family's usual format."""
    versions: dict[str, str]
    """Of Python and the libraries. For replays, also the MD5 of an Atari `rom` or a fingerprint of `rounding`."""
    evaluations: Annotated[tuple[Evaluation, ...], Field(min_length=1)]
    """In the order of their steps. The run's score is the mean of the last."""


class FailedRun(Model):
    """A run that crashed. It is kept under `failures/` until the run succeeds, so that its seed is not forgotten."""

    format: Annotated[Literal[1], BeforeValidator(_not_newer)]
    """The version of this file's layout."""
    algorithm: Text
    """The algorithm's id."""
    regime: Text
    """The regime that it was trained in."""
    task: Text
    """The task's id."""
    seed: NonNegativeInt
    """The run's number."""
    cause: Text
    """What went wrong, in a line. The traceback is in `logs/`."""
