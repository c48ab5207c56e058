"""The clauses for an agent that the harness steps."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.training.checkpoints import Checkpoints
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.plugins import Resumable
from rl_regimes.testing.clauses import BreachError, Clauses, InapplicableError
from rl_regimes.testing.recorded_training import Rehearsal, Trace


class AgentClauses(Clauses):
    def __init__(self, cohort: Cohort, *, stop_early: bool) -> None:
        super().__init__(cohort)
        self._stop_early = stop_early

    def checkpoint(self) -> str:
        agent = self._plain.trainer.agent
        if not isinstance(agent, Resumable):
            if getattr(agent, "save", None) or getattr(agent, "restore", None):
                raise BreachError("It has only one of `save` and `restore`.", "write the other.")
            raise InapplicableError("It has no `save` and `restore`, so an interrupted run starts again.")
        with tempfile.TemporaryDirectory() as folder:
            checkpoints, saved = Checkpoints(Path(folder), self._cohort.record), self._rehearsal()
            checkpoints.save(saved.train_to(self._halfway).trainer)
            if departure := self._departure(saved.finish(self.steps)):
                raise BreachError(f"Saving disturbs training: after it, {departure}.", "let `save` change nothing.")
            restored = Rehearsal(checkpoints.resume(self._cohort, lambda message: None), self._probes)
        if departure := self._departure(restored.finish(self.steps)):
            raise BreachError(
                f"Restored from step {self._halfway:,}, {departure}.",
                "save all that later steps depend on: random streams, counters, optimiser, memory and the last action.",
            )
        return f"Restored from step {self._halfway:,}, it goes on as the unbroken run does."

    def independence(self) -> str:
        if len(self._cohort.runs) == 1:
            raise InapplicableError("It trains one run at a time.")
        first, second = self._cohort.runs
        for row, runs in enumerate([(first, second._replace(seed=2)), (first._replace(seed=2), second)]):
            trace = self._rehearsal(replace(self._cohort, runs=runs)).finish(self.steps)
            if departure := self._departure(trace, slice(row, row + 1)):
                raise BreachError(
                    f"A run depends on the others in its cohort: beside another seed, {departure}.",
                    "give each run its own parameters, memory and random stream, or leave `max_cohort` at 1.",
                )
        return "A run does not depend on the others in its cohort."

    def _scout(self) -> Trace:
        scout = self._rehearsal()
        untrained = scout.answers()
        while self._first_change is None and scout.trainer.steps < self.steps:
            scout.train_to(min(scout.trainer.steps + self._pace.probe_every_steps, self.steps))
            if not np.array_equal(scout.answers(), untrained):
                self._first_change = scout.trainer.steps
        if self._first_change and self._stop_early:
            self.steps = min(self.steps, self._first_change + self._pace.learning_steps)
        scout.train_to(self._halfway).evaluate()
        return scout.finish(self.steps)

    @property
    def _halfway(self) -> int:
        return ((self._first_change or self.steps) + self.steps) // 2

    @cached_property
    def _plain(self) -> Rehearsal:
        plain = self._rehearsal()
        plain.finish(self.steps)
        return plain

    @property
    def _plain_trace(self) -> Trace:
        return self._plain.trace

    @cached_property
    def _unrepeated(self) -> str | None:
        # A third training is needed only to tell an unseeded agent from one that evaluation disturbs.
        plain = self._plain_trace
        return self._evaluated.departure_from(plain) and self._rehearsal().finish(self.steps).departure_from(plain)

    def _policy_remembers(self) -> bool:
        def answers_after(history: NDArray[Any]) -> NDArray[Any]:
            policy = self._plain.trainer.agent.policy()
            self._plain.answers(policy, history)
            return self._plain.answers(policy)

        return not np.array_equal(answers_after(self._probes), answers_after(np.zeros_like(self._probes)))

    def _reported_capacity(self) -> object:
        return self._plain.trainer.agent.capacity()

    def _rehearsal(self, cohort: Cohort | None = None) -> Rehearsal:
        return Rehearsal(Trainer(cohort or self._cohort).start(), self._probes)
