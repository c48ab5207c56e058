"""What the harness needs from an algorithm. It is all NumPy, so any framework fits.

The harness trains a cohort of independent runs in lockstep. Every array has a leading axis with one
entry for each run; an agent that cannot batch runs gets cohorts of one.
"""

import platform
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol, _ProtocolMeta, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from rl_regimes.plugins.environment import ObservationFormat, TaskSpec
from rl_regimes.schemas.definitions.capacity import Capacity
from rl_regimes.schemas.definitions.regime import Regime
from rl_regimes.schemas.files.run import Device
from rl_regimes.utils.errors import Problem

Actions = NDArray[np.integer[Any]]

Policy = Callable[[NDArray[Any]], Actions]
"""Observations [runs, episodes, ...] to greedy actions [runs, episodes]. The harness adds the epsilon."""


class Feedback(NamedTuple):
    """What each run's last action led to. Every step is a real transition: none spans a reset."""

    reward: NDArray[np.float32]
    """Raw, never clipped."""
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    life_lost: NDArray[np.bool_]
    """A life ended and the game goes on."""
    reached: NDArray[Any]
    """The observation that the action led to."""
    observation: NDArray[Any]
    """The one to act on: `reached`, or a new episode's first if that one ended."""


class Agent(Protocol):
    def start(self, observation: NDArray[Any]) -> Actions:
        """Choose each run's first action."""

    def step(self, feedback: Feedback) -> Actions:
        """Learn from the last actions and choose the next."""

    def policy(self) -> Policy:
        """The policy as it is now. Using it must not change how training goes on."""

    def capacity(self) -> Capacity:
        """Of one run."""


class _Methods(_ProtocolMeta):
    """Python asks only whether a name is there, so `self.metrics = {}` would pass for the method."""

    def __instancecheck__(cls, instance: object) -> bool:  # noqa: N805  (it is a metaclass)
        methods = [name for name in vars(cls) if not name.startswith("_")] if Protocol in cls.__bases__ else []
        return super().__instancecheck__(instance) and all(callable(getattr(instance, name)) for name in methods)


@runtime_checkable
class Resumable(Protocol, metaclass=_Methods):
    """An agent with these has checkpoints. Without them, an interrupted run starts again."""

    def save(self, file: BinaryIO) -> None:
        """Write all that later steps depend on, random streams too."""

    def restore(self, file: BinaryIO) -> None:
        """Called on a new agent in place of `start`. The next call is `step` or `policy`."""


@runtime_checkable
class Incremental(Protocol, metaclass=_Methods):
    """A `Resumable` agent whose checkpoints share their experience, so that each writes only what is new."""

    def save_since(self, step: int, file: BinaryIO, experience: BinaryIO) -> int:
        """Write the experience gathered after `step` to `experience`, and all else to `file`.

        Returns the step up to which experience is no longer needed, because the agent has forgotten it.
        """

    def restore_from(self, file: BinaryIO, experience: Iterable[BinaryIO]) -> None:
        """As `restore`, given each file of experience that is still needed, the oldest first."""


@runtime_checkable
class Reporting(Protocol, metaclass=_Methods):
    def metrics(self) -> Mapping[str, NDArray[Any]]:
        """Figures [runs] for the training log, such as the loss. One that is not finite fails its run."""


@runtime_checkable
class Separable(Protocol, metaclass=_Methods):
    def lone_policy(self, run: int) -> Policy:
        """The policy of one run, for observations [1, episodes, ...]. It plays out that run's last episodes."""


@runtime_checkable
class Padded(Protocol, metaclass=_Methods):
    """What an agent must have if its `Algorithm` says `pads_actions=True`."""

    def capacity_of(self, run: int) -> Capacity:
        """The capacity of one run at its own number of actions, without the padding."""


@dataclass(frozen=True)
class Training:
    """What each run of a cohort is asked to do."""

    task: TaskSpec
    settings: Any
    """What `AgentFactory.settings` returned, with the study's changes."""
    steps: int
    """How many steps will be taken."""
    schedule_steps: int
    """The budget that schedules span. It is not `steps` in a trial."""
    actions_by_run: tuple[int, ...] = ()
    """Each run's own number of actions, if they differ within the cohort. `task.actions` is then the largest."""


@dataclass(frozen=True)
class Resources:
    device: Device
    max_cohort: int = 1
    """The most runs that one agent should train together on that device."""
    host_bytes_per_run: int = 0
    """An estimate, by which the number of worker processes is limited."""
    host_bytes_per_worker: int = 0
    """What the framework takes, whatever the cohort's size."""
    device_bytes_per_run: int = 0
    """An estimate of what a run takes on an accelerator."""
    device_bytes: int = 0
    """What one accelerator has."""
    devices: int = 1
    """How many accelerators there are. Each gets a worker, which sees it alone."""
    arithmetic: Mapping[str, str] = field(default_factory=dict)
    """Choices that move float results, such as a precision. Runs record them."""
    checkpoint_bytes_per_run: int = 0
    """An estimate of what each checkpoint holds of a run, beside its experience. 0 means all of its memory."""
    experience_bytes_per_run: int = 0
    """An estimate of the experience that a run's checkpoints share, once its replay memory is full."""
    obstacle: Problem | None = None
    """Why this device cannot honour the settings. A study is then refused here, but may be sent to a cluster."""


def this_cpu() -> Device:
    """With the CPU's model, since exact repeats are promised only on the same one. Only Linux's is looked up."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)$", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    return Device(kind="cpu", name=model[1] if model else platform.machine())


class AgentFactory(Protocol):
    def settings(self, regime: Regime) -> BaseModel:
        """The defaults for a regime. Its fields are what `--set` can change."""

    def resources(self, training: Training) -> Resources: ...

    def agent(self, training: Training, seeds: Sequence[int]) -> Agent:
        """An agent with one independent run for each seed."""


@runtime_checkable
class Observing(Protocol, metaclass=_Methods):
    def observation(self, regime: Regime, settings: Any) -> ObservationFormat | None:
        """A factory with this chooses what its agents see. None is the family's usual format."""


@dataclass(frozen=True)
class Algorithm:
    """An algorithm's name and lineage, which are known without importing its framework."""

    name: str
    summary: str
    load: Callable[[], AgentFactory]
    """Called only to train: do slow imports inside it. An `OwnLoop` is a factory too."""
    builds_on: str | None = None
    spellings: tuple[str, ...] = ()
    """Other names that mean it in a score table."""
    standard_capacity: Callable[[Regime, TaskSpec], Capacity] | None = None
    """What `capacity = "standard"` stands for in a manifest."""
    setting_names: tuple[str, ...] | None = None
    """The fields of its settings, by which a study is checked without loading it."""
    same_as: Callable[[Any], str | None] | None = None
    """Given its settings, the id of an algorithm that computes exactly the same under them, or None.

    A study that has both, with equal settings, trains them once.
    """
    pads_actions: bool = False
    """Whether tasks that differ only in their number of actions may share a cohort. Its agent must be `Padded`."""
