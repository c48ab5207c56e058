"""What the harness needs from a family of tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray
from pydantic import Field

from rl_regimes.schemas.base import Model, parse
from rl_regimes.schemas.definitions.regime import Conditions, ReferenceTable


@dataclass(frozen=True)
class TaskSpec:
    """What an agent sees and may do. Runs whose tasks have equal specs can train in one cohort."""

    observation_shape: tuple[int, ...]
    observation_dtype: str
    actions: int
    stacked: bool = False
    """Whether an observation is the latest frames, oldest first, with zeros before an episode's start."""

    @property
    def pixels(self) -> bool:
        """Whether an observation is an image with values from 0 to 255."""
        return len(self.observation_shape) == 3 and self.observation_dtype == "uint8"


@dataclass(frozen=True)
class ObservationFormat:
    """What an agent asks to see. Whatever is left out is as usual for the family. Only `stack` needs no screen."""

    size: int | tuple[int, int] | None = None
    """A square's side, or a height and a width."""
    colour: bool | None = None
    """RGB, or else grey."""
    stack: int | None = None
    """How many of the latest frames, oldest first, with zeros before an episode's start."""
    channels: Literal["first", "last"] | None = None
    """The axis that holds the frames, and within each frame its colours."""

    def __post_init__(self) -> None:
        size = self.size if isinstance(self.size, tuple | list | None) else (self.size, self.size)
        for name, value in parse(_FormatLimits, vars(self) | {"size": size}, "observation"):
            object.__setattr__(self, name, value)

    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


_Side = Annotated[int, Field(ge=1, le=512)]


class _FormatLimits(Model):
    size: tuple[_Side, _Side] | None
    colour: bool | None
    stack: Annotated[int, Field(ge=1, le=64)] | None
    channels: Literal["first", "last"] | None


class Outcome(NamedTuple):
    """What one action led to."""

    observation: NDArray[Any]
    reward: float
    """Raw, never clipped."""
    terminated: bool
    """The whole game is over."""
    truncated: bool
    """The time limit cut the game short."""
    life_lost: bool = False
    frames: int = 1


class Environment(Protocol):
    """One copy of a task. It never resets by itself."""

    def reset(self, seed: int | None) -> NDArray[Any]:
        """Start an episode. With a seed, nothing that happened before affects it."""

    def send(self, action: int) -> None:
        """Begin a step. The harness sends to every copy before it receives, so they can work at once."""

    def receive(self) -> Outcome: ...


class FilmedEnvironment(Environment, Protocol):
    """A copy of a task that can be watched. The same seed and actions play as they do in the plain one."""

    pictures_per_second: int

    def pictures(self) -> Sequence[NDArray[Any]]:
        """What the latest reset or step showed, in order. Each is [height, width, 3] of uint8 RGB, at one size."""


class Screens(NamedTuple):
    """How a family draws its tasks in other formats. Both formats here have every field."""

    usual: ObservationFormat
    make: Callable[[str, Conditions, ObservationFormat], Environment]
    """The same seed and actions must play as they do in the usual format."""


@dataclass(frozen=True)
class Family:
    """Tasks that share an emulator or a library, and a table of reference scores."""

    name: str
    tasks: Sequence[str]
    spec: Callable[[str, Conditions], TaskSpec]
    make: Callable[[str, Conditions], Environment]
    reference: ReferenceTable
    frames_per_step: int = 1
    respell: Callable[[str], str | None] = lambda name: None
    """The task that another spelling of its name means."""
    conditions: Sequence[str] = ("max_episode_frames",)
    """Those of sticky_action_probability, action_set, noop_max and max_episode_frames that `make` obeys."""
    emulator: Callable[[str], Mapping[str, str]] = lambda task: {}
    """The versions and checksums that decide how a task plays. Runs record them, and a replay needs the same."""
    rounding: Callable[[], str] | None = None
    """A fingerprint of how this machine rounds what the tasks compute. Where it differs, a replay may go astray."""
    other_references: Sequence[ReferenceTable] = ()
    """Tables that a leaderboard or an analysis may be asked to normalise by instead."""
    make_filmed: Callable[[str, Conditions], FilmedEnvironment] | None = None
    """As `make`, for `regimes watch`. Without it the family's episodes cannot be drawn."""
    thread_safe: bool = False
    """Whether different copies may be made, reset and played on different threads at once."""
    screens: Screens | None = None
    """Without it, an agent can ask for nothing but a stack of the usual observations."""
    slow_to_make: bool = False
    """If it is also `thread_safe`, a cohort's copies are spread over one process for each core that is free."""
    missing_package: Callable[[], str | None] = lambda: None
    """Returns the command that installs what `make` needs, if that is optional and absent."""

    @property
    def tables(self) -> Mapping[str, ReferenceTable]:
        return {table.name: table for table in (self.reference, *self.other_references)}

    def task(self, name: str) -> str | None:
        return name if name in self.tasks else self.respell(name)
