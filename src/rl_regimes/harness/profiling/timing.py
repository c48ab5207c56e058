"""Times a cohort briefly, in a worker process that is set up as it would be for a study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import loky
import psutil

from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.launch.workers import worker_environments
from rl_regimes.harness.planning.devices import DeviceChoice
from rl_regimes.harness.training.emulator_processes import with_emulator_processes
from rl_regimes.harness.training.evaluation import Evaluator
from rl_regimes.harness.training.failures import AllFailedError
from rl_regimes.harness.training.observations import with_observation_format
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.plugins import Conditions, OwnLoop
from rl_regimes.plugins.tracebacks import error_summary

T = TypeVar("T")

LEARNING_STARTS = "learning_starts_steps"
"""The setting that is lowered, where an algorithm has it, so that the timed steps include updates."""
EARLY_START_STEPS = 64
WARM_UP_STEPS = 16


class NotTimedError(Exception):
    """A cohort could not be timed. The message gives the reason."""


@dataclass(frozen=True)
class Timing:
    start_seconds: float
    """The time taken by imports, compilation and making the emulators."""
    steps: int
    seconds: float
    updates_per_step: float | None

    @property
    def step_seconds(self) -> float:
        """The time for one step of the whole cohort."""
        return self.seconds / self.steps


@dataclass(frozen=True)
class Sample:
    timing: Timing
    episode_seconds: float
    """The time to evaluate every run of the cohort on one episode, of the length that random play gives."""
    episode_actions_bytes: int
    resident_bytes: int

    def seconds_for(self, steps: int, episodes: int) -> float:
        return self.timing.start_seconds + steps * self.timing.step_seconds + episodes * self.episode_seconds


def in_worker(
    cohort: Cohort, measure: Callable[[Cohort], T], device: DeviceChoice = "auto", timeout: float | None = None
) -> T:
    """Return `measure(cohort)`, computed in a new worker process. Any failure is raised as `NotTimedError`."""
    (environment,) = worker_environments(1, cohort.resources.devices, device)
    pool = loky.ProcessPoolExecutor(1, env=environment)
    try:
        measured: T = pool.submit(measure, cohort).result(timeout)
    except TimeoutError:
        raise NotTimedError("the time ran out") from None
    except NotTimedError:
        raise
    except Exception as error:
        raise NotTimedError(error_summary(error).splitlines()[0]) from None
    finally:
        pool.shutdown(kill_workers=True)
    return measured


@contextmanager
def warmed_up_trainer(cohort: Cohort, cores: int = 1) -> Iterator[Trainer]:
    """Yield a trainer that is past its first updates, and so has compiled everything."""
    if isinstance(cohort.algorithm.load(), OwnLoop):
        raise NotTimedError("the algorithm has its own training loop")
    cohort, settings = with_observation_format(cohort), cohort.training.settings
    if hasattr(settings, LEARNING_STARTS):
        settings = settings.model_copy(update={LEARNING_STARTS: EARLY_START_STEPS})
    with with_emulator_processes(
        cores, replace(cohort, training=replace(cohort.training, settings=settings))
    ) as emulated:
        trainer = Trainer(emulated).start()
        _advance(trainer, EARLY_START_STEPS + WARM_UP_STEPS)
        yield trainer


def time_training(cohort: Cohort, seconds: float, cores: int) -> Timing:
    began = time.perf_counter()
    with warmed_up_trainer(cohort, cores) as trainer:
        return _timed(trainer, began, seconds)


def take_sample(cohort: Cohort, seconds: float, cores: int) -> Sample:
    began = time.perf_counter()
    with warmed_up_trainer(cohort, cores) as trainer:
        return _with_evaluation(trainer, _timed(trainer, began, seconds))


def _with_evaluation(trainer: Trainer, timing: Timing) -> Sample:
    cohort, regime = trainer.cohort, trainer.cohort.regime
    episodes = min(regime.conditions.eval_episodes or 1, 4)
    random_play = Conditions(eval_epsilon=1, eval_episodes=episodes).over(regime.conditions)
    evaluator = Evaluator(replace(cohort, regime=regime.model_copy(update={"conditions": random_play})), trainer.faults)
    for _ in ("to compile", "to time"):
        started = time.perf_counter()
        played = evaluator.evaluate(trainer.agent, regime.budget_steps)
    lengths = [len(episode.actions or "") for evaluation in played.values() for episode in evaluation.episodes]
    episode_seconds = (time.perf_counter() - started) / episodes
    return Sample(timing, episode_seconds, sum(lengths) // len(lengths), psutil.Process().memory_info().rss)


def _timed(trainer: Trainer, began: float, seconds: float) -> Timing:
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        _advance(trainer, WARM_UP_STEPS)
        steps += WARM_UP_STEPS
    return Timing(started - began, steps, elapsed, trainer.agent.capacity().updates_per_step)


def _advance(trainer: Trainer, steps: int) -> None:
    try:
        for _ in range(steps):
            trainer.step()
    except AllFailedError:
        pass
    if trainer.faults:  # A failed run is no longer emulated, which would inflate the speed.
        raise NotTimedError(next(iter(trainer.faults.values())).cause)
