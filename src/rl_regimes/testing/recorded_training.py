"""Short training runs through the real harness, recorded so that they can be compared exactly."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.training.environment import TrainingEnvironment
from rl_regimes.harness.training.evaluation import MAX_PARALLEL_EPISODES, Evaluator
from rl_regimes.harness.training.failures import AllFailedError
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.plugins import Policy, Reporting
from rl_regimes.schemas.files.work import Fault

METRICS_EVERY_STEPS = 10
SAMPLE_EVERY_STEPS = 5
TIMINGS = re.compile("second|time")
"""Metrics whose names match this measure the machine's speed, and need not repeat."""


class FaultError(Exception):
    """A run failed as it would have in a study."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@dataclass
class Trace:
    """The observable record of a cohort's training: an array [runs, ...] for each step and name."""

    seen: dict[tuple[int, str], NDArray[Any]] = field(default_factory=dict)

    def first_difference(self, other: "Trace", runs: slice = slice(None)) -> str | None:
        """Describe the first value that both traces recorded and in which they differ, or return None."""
        for (step, name), ours in self.seen.items():
            theirs = other.seen.get((step, name), ours)
            if not np.array_equal(ours[runs], theirs[runs]):
                return f"the run's {name} differs at step {step:,}"
        return None


def sample_observations(cohort: Cohort, batches: int) -> NDArray[Any]:
    """Return probes for a policy: observations [batches, runs, episodes, ...] from random play, alike for all runs."""
    run, generator = cohort.runs[0], np.random.default_rng(0)
    environment = TrainingEnvironment(cohort.family.make(run.task, cohort.regime.conditions), run)
    environment.start()
    seen = []
    for _ in range(batches * MAX_PARALLEL_EPISODES):
        seen.append(np.array(environment.observation))
        for action in generator.integers(cohort.training.task.actions, size=SAMPLE_EVERY_STEPS).tolist():
            environment.send(action)
            environment.receive()
    shaped = np.reshape(seen, (batches, 1, MAX_PARALLEL_EPISODES, *cohort.training.task.observation_shape))
    return shaped.repeat(len(cohort.runs), axis=1)


class RecordedTraining:
    """One training of a cohort, with its trace. The failure of any run ends it with a `FaultError`."""

    def __init__(self, trainer: Trainer, probes: NDArray[Any]) -> None:
        self.trainer, self.trace, self._probes = trainer, Trace(), probes

    def train_to(self, end: int) -> "RecordedTraining":
        trainer = self.trainer
        with self._raising_faults():
            while trainer.steps < end:
                trainer.step()
                self.trace.seen[trainer.steps, "action"] = np.array(trainer.actions)
                if trainer.steps % METRICS_EVERY_STEPS == 0:
                    self._record_metrics()
        return self

    def finish(self, end: int) -> Trace:
        self.train_to(end)
        self.trace.seen[end, "policy"] = self.probe_actions()
        return self.trace

    def evaluate(self) -> None:
        with self._raising_faults():
            Evaluator(self.trainer.cohort, self.trainer.faults).evaluate(self.trainer.agent, self.trainer.steps)

    def probe_actions(self, policy: Policy | None = None, probes: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return the actions [runs, batches, episodes] on the probes, by default of the agent's current policy."""
        policy = policy or self.trainer.agent.policy()
        with self._raising_faults():
            chosen = [
                self.trainer.faults.checked_actions(policy(batch.copy()), batch.shape[:2])
                for batch in (self._probes if probes is None else probes)
            ]
        return np.swapaxes(chosen, 0, 1)

    def _record_metrics(self) -> None:
        if isinstance(agent := self.trainer.agent, Reporting):
            metrics = agent.metrics()
            self.trainer.faults.require_finite(metrics, self.trainer.steps)
            for name, values in metrics.items():
                if not TIMINGS.search(name):
                    self.trace.seen[self.trainer.steps, name] = np.array(values).reshape(len(self._probes[0]), -1)

    @contextmanager
    def _raising_faults(self) -> Iterator[None]:
        with suppress(AllFailedError):
            yield
        for fault in self.trainer.faults.values():
            raise FaultError(fault)
