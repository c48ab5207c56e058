"""A run's training environment. An emulator cannot be saved exactly, so it is restored by replaying its actions."""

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
"""After this many steps the next reset is seeded, which bounds what a resume replays. On Atari it reloads the ROM."""


class TrainingEnvironment:
    observation: NDArray[Any]
    """The observation that the agent acts on next."""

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
        """Return the outcome of the last action. If the episode ended, start the next one, which costs no step."""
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

    def action_log(self) -> ActionLog:
        checksum = zlib.crc32(self.observation.tobytes())
        return ActionLog(
            reseeds=self._reseeds, actions=pack_actions(self._actions), frames=self.frames, observation_crc=checksum
        )


def replay_action_logs(environments: Sequence[TrainingEnvironment], logs: Sequence[ActionLog]) -> None:
    """Restore the environments, in parallel, by replaying the actions taken since each one's last seeded reset."""
    for actions in zip_longest(*(unpack_actions(log.actions) for log in logs)):
        moving = [
            (environment, action)
            for environment, action in zip(environments, actions, strict=True)
            if action is not None
        ]
        for environment, action in moving:
            environment.send(action)
        for environment, _ in moving:
            environment.receive()
    for environment, log in zip(environments, logs, strict=True):
        environment.frames = log.frames
        if environment.action_log().observation_crc != log.observation_crc:
            raise ValueError(f"{environment.task} does not come back to where it was, given the same seed and actions")
