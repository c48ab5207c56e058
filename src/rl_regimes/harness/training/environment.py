"""A run's training environment. An emulator cannot be saved exactly, so it keeps the trail that leads back to it."""

import zlib
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from numpy.typing import NDArray

from rl_regimes.environments.seeds import training_seed
from rl_regimes.harness.cohort import RunKey
from rl_regimes.plugins import Environment, Outcome
from rl_regimes.schemas.files.run import pack_actions, unpack_actions
from rl_regimes.schemas.files.work import ActionLog

RESEED_AFTER_STEPS = 100_000
"""The next reset is then a seeded one. That bounds what a resume emulates again, and on Atari reloads the ROM."""


class TrainingEnvironment:
    observation: NDArray[Any]
    """The one to act on."""

    def __init__(self, environment: Environment, run: RunKey) -> None:
        self._environment, self._run = environment, run
        self.task, self.frames = run.task, 0

    def start(self, reseeds: int = 0) -> None:
        self._reseeds, self._actions = reseeds, bytearray()
        self.observation = self._environment.reset(training_seed(self._run.task, self._run.seed, reseeds))

    def send(self, action: int) -> None:
        self._actions.append(action)
        self._environment.send(action)

    def receive(self) -> Outcome:
        """An episode that ends is followed by a new one at once, at no cost in steps."""
        outcome = self._environment.receive()
        self.frames += outcome.frames
        if not (outcome.terminated or outcome.truncated):
            self.observation = outcome.observation
            return outcome
        outcome = outcome._replace(observation=outcome.observation.copy())  # A reset may reuse its buffer.
        if len(self._actions) >= RESEED_AFTER_STEPS:
            self.start(self._reseeds + 1)
        else:
            self.observation = self._environment.reset(None)
        return outcome

    def trail(self) -> ActionLog:
        checksum = zlib.crc32(self.observation.tobytes())
        return ActionLog(
            reseeds=self._reseeds, actions=pack_actions(self._actions), frames=self.frames, observation_crc=checksum
        )


def follow(environments: Sequence[TrainingEnvironment], trails: Sequence[ActionLog]) -> None:
    """Brings each back to where its trail ends, from its last seeded reset. They are emulated side by side."""
    for actions in zip_longest(*(unpack_actions(trail.actions) for trail in trails)):
        moving = [(each, action) for each, action in zip(environments, actions, strict=True) if action is not None]
        for environment, action in moving:
            environment.send(action)
        for environment, _ in moving:
            environment.receive()
    for environment, trail in zip(environments, trails, strict=True):
        environment.frames = trail.frames
        if environment.trail().observation_crc != trail.observation_crc:
            raise ValueError(f"{environment.task} does not come back to where it was, given the same seed and actions")
