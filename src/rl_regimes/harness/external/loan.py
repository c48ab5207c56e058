"""A run whose training loop the user wrote. The harness counts its steps, stops it at the budget and evaluates it."""

import copy
import itertools
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from rl_regimes.environments.seeds import agent_seed
from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.storage.metrics_log import MetricsLog
from rl_regimes.harness.training.evaluation import Evaluator
from rl_regimes.harness.training.failures import AllFailedError, Faults, fault_of
from rl_regimes.harness.training.records import run_record
from rl_regimes.plugins import BudgetSpent, Capacity, Outcome, OwnLoop, Policy, Recurrent
from rl_regimes.plugins.loop import BatchPolicy
from rl_regimes.schemas.files.run import Evaluation, Run
from rl_regimes.schemas.files.work import Fault
from rl_regimes.utils.errors import InputError, Problem

if TYPE_CHECKING:
    from rl_regimes.harness.external.budgeted_env import LentEnvironment

HAND_OVER_FIRST = "call loan.hand_over(policy, capacity) before the loop."


class CountedLoan:
    """The implementation of `Loan`, for a cohort of one run that has been through `in_format`.

    `on_step` is given the number of training steps so far, at each step of training and of evaluation.
    """

    def __init__(
        self, cohort: Cohort, on_step: Callable[[int], None] = lambda steps: None, log: MetricsLog | None = None
    ) -> None:
        (run,) = cohort.runs
        self.settings = copy.deepcopy(cohort.training.settings)  # The run records them as they were at its start.
        self.seed = agent_seed(run.task, run.seed)
        self.budget_steps, self.schedule_steps = cohort.training.steps, cohort.training.schedule_steps
        self.final_score: float | None = None
        self._cohort, self._on_step, self._log = cohort, on_step, log or MetricsLog(())
        self._steps = self._frames = 0
        self._policy: _Batched | Recurrent | None = None
        self._faults = Faults(cohort.actions_by_run)
        self._evaluator, self._curve = Evaluator(cohort, self._faults), list[Evaluation]()
        self._curve_steps = set(cohort.regime.evaluation_steps[:-1])
        self._failure: Exception | None = None
        self._copies, self._lock, self._process = itertools.count(), threading.RLock(), os.getpid()
        self._started, self._evaluation_seconds = time.perf_counter(), 0.0
        self._evaluating = self._overran = self._closed = False

    @property
    def steps(self) -> int:
        return self._steps

    @cached_property
    def env(self) -> "LentEnvironment":
        return self.another_env()

    def another_env(self) -> "LentEnvironment":
        from rl_regimes.harness.external.budgeted_env import LentEnvironment  # Gymnasium is slow to import.

        return LentEnvironment(self._cohort, self, next(self._copies))

    def hand_over(self, policy: BatchPolicy | Recurrent, capacity: Capacity) -> None:
        self._require_open()
        if not (callable(policy) or isinstance(policy, Recurrent)):
            fix = "give `hand_over` a function from observations to actions, or a `Recurrent`."
            raise self._error(f"the policy is {policy!r:.60}, which cannot be called.", fix)
        if not isinstance(capacity, Capacity):
            raise self._error(f"the capacity is {capacity!r:.60}.", "give `hand_over` an rl_regimes.plugins.Capacity.")
        self._policy, self._capacity = policy if isinstance(policy, Recurrent) else _Batched(policy), capacity

    def report(self, metrics: Mapping[str, SupportsFloat]) -> None:
        self._log.write(0, self._steps, {f"training/{name}": value for name, value in metrics.items()})
        with self._failing_permanently():
            for name, value in metrics.items():
                if not math.isfinite(value):
                    raise FloatingPointError(
                        f"training diverged: its {name} is {float(value)} after {self._steps:,} steps"
                    )

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._require_open()
        with self._lock:
            with self._failing_permanently():
                if self._evaluating:
                    raise self._error(
                        "the policy stepped the lent environment.", "make the policy only return actions."
                    )
                # Evaluate before the next step, so that the loop has learnt from the step that reached the point.
                if self._steps in self._curve_steps:
                    self._add_curve_point()
            if self._steps == self._cohort.training.steps:
                self._overran = True
                raise BudgetSpent(f"all {self._steps:,} steps of the budget are taken")
            self._on_step(self._steps)
            yield

    def charge(self, outcome: Outcome, episode_score: float) -> bool:
        self._steps += 1
        self._frames += outcome.frames
        if outcome.terminated or outcome.truncated:
            self._log.write(0, self._steps, {"training/episode_score": episode_score})
        return self._steps == self._cohort.training.steps

    def finish(self) -> Run:
        """Evaluate the policy and return the run. Raise `InputError` if steps are left or no policy was handed over."""
        cohort, steps = self._cohort, self._steps
        with self._failing_permanently():
            if steps < cohort.training.steps:
                fix = (
                    "let the loop run until the harness stops it, or set `steps` to run a trial, a shorter test. "
                    "A vector environment's call that only resets is not a step."
                )
                raise self._error(f"the loop ended after {steps:,} of its {cohort.training.steps:,} steps.", fix)
            if self._policy is None:
                stopped = "was stopped at the budget before it" if self._overran else "never"
                raise self._error(f"the loop {stopped} handed over a policy.", HAND_OVER_FIRST)
            seconds = time.perf_counter() - self._started - self._evaluation_seconds
            self._evaluate(self._policy)
        self.final_score = self._curve[-1].score
        return run_record(
            cohort, cohort.runs[0], self._capacity, self._curve, steps=steps, frames=self._frames, seconds=seconds
        )

    def close(self) -> None:
        self._closed = True

    def fault(self, error: BaseException) -> Fault:
        """Return the failure to record for an error that ended the run."""
        if self._faults:
            return self._faults[0]
        if isinstance(error, InputError) and error.problems:
            first = error.problems[0]
            return fault_of(error).model_copy(update={"cause": f"{first.cause} Fix: {first.fix}"})
        return fault_of(error)

    def __getstate__(self) -> NoReturn:
        raise TypeError("a loan cannot be copied or sent to another process, where its steps would not count")

    def _add_curve_point(self) -> None:
        if self._policy is not None:
            self._evaluate(self._policy)
        elif self._cohort.regime.conditions.score_kind == "best_checkpoint":
            cause = f'score_kind "best_checkpoint" needs the policy at step {self._steps:,}, and none was handed over.'
            raise self._error(cause, HAND_OVER_FIRST)
        self._curve_steps.remove(self._steps)

    def _evaluate(self, policy: "_Batched | Recurrent") -> None:
        started, self._evaluating = time.perf_counter(), True
        try:
            evaluation = self._evaluator.evaluate(policy, self._steps, lambda: self._on_step(self._steps))[0]
        except AllFailedError:
            raise RuntimeError(f"in the evaluation at step {self._steps:,}, {self._faults[0].cause}") from None
        finally:
            self._evaluating = False
            self._evaluation_seconds += time.perf_counter() - started
        self._curve.append(evaluation)
        self._log.write(0, self._steps, {"evaluation/score": evaluation.score})

    @contextmanager
    def _failing_permanently(self) -> Iterator[None]:
        """Raise any earlier error again, so that a loop which catches an error cannot go on to a score."""
        if self._failure:
            raise self._failure
        try:
            yield
        except Exception as error:
            self._failure = error
            raise

    def _require_open(self) -> None:
        if self._closed:
            raise self._error("the loan is over.", "use the loan only inside its `with` block, or inside `train`.")
        if os.getpid() != self._process:
            fix = "step every environment in the process that has the loan, for example with SyncVectorEnv."
            raise self._error("another process's steps cannot be counted.", fix)

    def _error(self, cause: str, fix: str) -> InputError:
        return InputError(Problem(str(self._cohort), cause, fix))


def train_own_loop(loop: OwnLoop, loan: CountedLoan) -> Run:
    with suppress(BudgetSpent):
        loop.train(loan)
    return loan.finish()


@dataclass(frozen=True)
class _Batched:
    """Adapts one run's policy to the evaluator, which expects a leading axis of runs."""

    choose: BatchPolicy

    def policy(self) -> Policy:
        return self._choose_for_cohort

    def _choose_for_cohort(self, observations: NDArray[Any]) -> NDArray[Any]:
        chosen, episodes = self.choose(observations[0]), observations.shape[1]
        with suppress(ValueError):  # Such as a pair of actions and a state.
            if (actions := np.asarray(chosen)).shape == (episodes,) and actions.dtype.kind in "iu":
                return actions[None]
        raise ValueError(
            f"the policy returned {chosen!r:.80} for a batch of {episodes} observations; wanted an integer for each"
        )
