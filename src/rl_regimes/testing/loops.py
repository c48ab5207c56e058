"""The clauses for an algorithm that keeps its own loop."""

import zlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any, SupportsFloat, cast

import numpy as np
from numpy.typing import NDArray

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.external.loan import CountedLoan, train_own_loop
from rl_regimes.plugins import Capacity, Outcome, OwnLoop, Recurrent
from rl_regimes.plugins.loop import BatchPolicy
from rl_regimes.testing.clauses import Clauses, InapplicableError
from rl_regimes.testing.recorded_training import TIMINGS, FaultError, Trace

EVALUATIONS = 4


class _WatchedLoan(CountedLoan):
    """Keeps a trace, and looks at the policy every so many steps until it has changed."""

    def __init__(self, cohort: Cohort, probes: NDArray[Any], probe_every_steps: int | None = None) -> None:
        super().__init__(cohort, self._watch)
        self._probes, self._every = probes[:, 0], probe_every_steps
        self._given: BatchPolicy | Recurrent | None = None
        self._looks: dict[int, NDArray[Any]] = {}
        self.trace = Trace()
        self.first_change: int | None = None

    @property
    def was_watched(self) -> bool:
        return bool(self._looks)

    def train(self) -> "_WatchedLoan":
        with closing(self):
            try:
                self.run = train_own_loop(cast(OwnLoop, self._cohort.algorithm.load()), self)
            except (Exception, SystemExit) as error:
                raise FaultError(self.fault(error)) from None
        return self

    def hand_over(self, policy: BatchPolicy | Recurrent, capacity: Capacity) -> None:
        super().hand_over(policy, capacity)
        self._given = policy

    def report(self, metrics: Mapping[str, SupportsFloat]) -> None:
        super().report(metrics)
        for name, value in metrics.items():
            if not TIMINGS.search(name):
                self.trace.seen[self.steps, name] = np.array([float(value)])

    def charge(self, outcome: Outcome, episode_score: float) -> bool:
        seen = zlib.crc32(np.asarray(outcome.observation).tobytes())
        self.trace.seen[self.steps + 1, "experience"] = np.array([[seen, outcome.reward]])
        return super().charge(outcome, episode_score)

    def answers(self, probes: NDArray[Any]) -> NDArray[Any]:
        """For probes [batches, episodes, ...]. A policy that remembers sees each batch as one episode."""
        assert self._given
        if not isinstance(self._given, Recurrent):
            return np.array([self._given(batch.copy()) for batch in probes])
        chosen = []
        for batch in probes:
            act = self._given.new_episode()
            chosen += [np.ravel(act(each.copy(), 0 if index else None, 0.0)) for index, each in enumerate(batch)]
        return np.array(chosen)

    def _watch(self, steps: int) -> None:
        due = self._every and steps % self._every == 0 and 0 < steps < self.budget_steps and steps not in self._looks
        if due and self._given and self.first_change is None:
            self._looks[steps] = self.answers(self._probes)
            if not np.array_equal(self._looks[steps], self._looks[min(self._looks)]):
                self.first_change = steps


class LoopClauses(Clauses):
    def __init__(self, cohort: Cohort) -> None:
        super().__init__(replace(cohort, runs=cohort.runs[:1]))

    def learning(self) -> str:
        if not self._watched:
            raise InapplicableError("It hands over its policy at the end, so no change in it can be seen.")
        return super().learning()

    def checkpoint(self) -> str:
        raise InapplicableError("A loop of its own has no checkpoints, so an interrupted run starts again.")

    def independence(self) -> str:
        raise InapplicableError("It trains one run at a time.")

    def _scout(self) -> Trace:
        scout = self._trained(max(1, self.steps // EVALUATIONS), self._pace.probe_every_steps)
        self._first_change, self._watched = scout.first_change, scout.was_watched
        return scout.trace

    @cached_property
    def _twins(self) -> list[tuple[_WatchedLoan, NDArray[Any]]]:
        """Two plain trainings, each with its policy's answers after another history."""
        twins, probes = [], self._probes[:, 0]
        for history in (probes, np.zeros_like(probes)):
            loan = self._trained()
            loan.answers(history)
            twins.append((loan, loan.answers(probes)))
        return twins

    @property
    def _plain_trace(self) -> Trace:
        return self._twins[0][0].trace

    @property
    def _unrepeated(self) -> str | None:
        (first, _), (second, _) = self._twins
        rescored = "its evaluation differs" if first.run.evaluations != second.run.evaluations else None
        return second.trace.departure_from(first.trace) or rescored

    def _policy_remembers(self) -> bool:
        (_, first), (_, second) = self._twins
        return not np.array_equal(first, second)

    def _reported_capacity(self) -> object:
        return self._twins[0][0].run.capacity

    def _trained(self, curve_every_steps: int | None = None, probe_every_steps: int | None = None) -> _WatchedLoan:
        regime = self._cohort.regime.model_copy(update={"curve_every_steps": curve_every_steps})
        return _WatchedLoan(replace(self._cohort, regime=regime), self._probes, probe_every_steps).train()
