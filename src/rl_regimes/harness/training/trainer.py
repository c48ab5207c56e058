"""The training loop: it counts the budget, and stops to evaluate."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rl_regimes.environments.seeds import agent_seed
from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.storage.metrics_log import MetricsLog
from rl_regimes.harness.training.environment import TrainingEnvironment, follow
from rl_regimes.harness.training.evaluation import Evaluator
from rl_regimes.harness.training.failures import Faults
from rl_regimes.harness.training.records import record
from rl_regimes.harness.training.threads import begin
from rl_regimes.plugins import Capacity, Feedback, Outcome, Padded, Reporting
from rl_regimes.schemas.files.run import Evaluation, Run
from rl_regimes.schemas.files.work import WORK_FORMAT, Progress, Stretch

METRICS_EVERY_STEPS = 250


class Trainer:
    """Steps a cohort's environments and its agent together. Call `start` or `restore` first."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.faults, self.log = cohort, Faults(cohort.actions_by_run), MetricsLog(())
        self.steps, self.seconds = 0, 0.0
        self._earlier_means: tuple[str, ...] = ()
        self.curves: list[list[Evaluation]] = [[] for _ in cohort.runs]
        self.agent = cohort.algorithm.load().agent(
            training := cohort.agent_training, [agent_seed(run.task, run.seed) for run in cohort.runs]
        )
        self._padded = bool(training.actions_by_run)
        if self._padded and not isinstance(self.agent, Padded):
            raise ValueError("its Algorithm says pads_actions=True, but its agent has no `capacity_of`")
        made = [begin(cohort.family, cohort.family.make, run.task, cohort.regime.conditions) for run in cohort.runs]
        self._environments = [
            TrainingEnvironment(each.result(), run) for each, run in zip(made, cohort.runs, strict=True)
        ]
        task = cohort.training.task
        self._nothing = Outcome(np.zeros(task.observation_shape, task.observation_dtype), 0.0, False, False)

    def start(self) -> "Trainer":
        started = time.perf_counter()
        self._reset([0] * len(self._environments))
        self.actions = self.agent.start(np.array([each.observation for each in self._environments]))
        self.seconds += time.perf_counter() - started
        return self

    def step(self) -> None:
        started, faults = time.perf_counter(), self.faults
        actions = faults.legal(self.actions, (len(self._environments),))
        outcomes = [self._nothing] * len(actions)
        # Every action is sent before any outcome is awaited, so that the emulators work at once.
        for row, environment in self._playing():
            try:
                environment.send(actions[row])
            except Exception as error:
                faults.add(row, error)
        for row, environment in self._playing():
            try:
                outcomes[row] = environment.receive()
            except Exception as error:
                faults.add(row, error)
        observations, rewards, terminated, truncated, life_lost, _ = zip(*outcomes, strict=True)
        reached = following = np.array(observations)
        if any(terminated) or any(truncated):
            following = np.array([each.observation for each in self._environments])
        feedback = Feedback(
            reward=np.array(rewards, np.float32),
            terminated=np.array(terminated),
            truncated=np.array(truncated),
            life_lost=np.array(life_lost),
            reached=reached,
            observation=following,
        )
        self.actions = self.agent.step(feedback)
        self.steps += 1
        self.log.feedback(self.steps, feedback)
        self.seconds += time.perf_counter() - started

    def finish(self, pulse: Callable[[], None] = lambda: None) -> list[Run]:
        """Train to the budget, and return the runs that did not fail. A checkpoint may be taken in any `pulse`."""
        cohort, evaluator = self.cohort, Evaluator(self.cohort, self.faults)
        for stop in cohort.regime.evaluation_steps[max(map(len, self.curves)) :]:
            while self.steps < stop:
                self.step()
                if self.steps % METRICS_EVERY_STEPS == 0 or self.steps == stop:
                    self._take_metrics()
                pulse()
            for row, evaluation in evaluator.evaluate(self.agent, stop, pulse).items():
                self.curves[row].append(evaluation)
                self.log.write(row, stop, {"evaluation/score": evaluation.score})
        # The keys and the wording of these two entries are a fixed stored format.
        history = {"resumed_from": "; ".join(self._earlier_means)} if self._earlier_means else {}
        if cohort.halved_from:
            history["halved_from"] = f"a cohort of {cohort.halved_from} that ran out of device memory"
        cohort = replace(
            cohort, resources=replace(cohort.resources, arithmetic={**cohort.resources.arithmetic, **history})
        )
        capacities = self._capacities()
        return [
            record(
                cohort,
                cohort.runs[row],
                capacities[row],
                self.curves[row],
                frames=each.frames,
                steps=self.steps,
                seconds=self.seconds,
            )
            for row, each in self._playing()
        ]

    def _capacities(self) -> list[Capacity]:
        if not (self._padded and isinstance(self.agent, Padded)):
            return [self.agent.capacity()] * len(self.cohort.runs)
        sizes = self.cohort.actions_by_run
        by_size = {size: self.agent.capacity_of(sizes.index(size)) for size in set(sizes)}
        return [by_size[size] for size in sizes]

    def progress(self, experience: tuple[Stretch, ...]) -> Progress:
        return Progress(
            format=WORK_FORMAT,
            cohort=self.cohort.record,
            means=self.cohort.means,
            earlier_means=self._earlier_means,
            steps=self.steps,
            seconds=self.seconds,
            next_actions=tuple(np.asarray(self.actions).tolist()),
            trails=tuple(environment.trail() for environment in self._environments),
            curves=tuple(map(tuple, self.curves)),
            faults=dict(self.faults),
            experience=experience,
        )

    def restore(self, progress: Progress) -> "Trainer":
        """All but the agent, which the caller restores."""
        self.steps, self.seconds, self.actions = progress.steps, progress.seconds, np.array(progress.next_actions)
        self.curves = list(map(list, progress.curves))
        # This wording is a fixed stored format: it goes into later checkpoints, and into the run's `resumed_from`.
        changed = [f"to step {progress.steps}, {progress.means}"] if progress.means != self.cohort.means else []
        self._earlier_means = (*progress.earlier_means, *changed)
        self.faults.update(progress.faults)
        self._reset([trail.reseeds for trail in progress.trails])
        playing = dict(self._playing())
        follow(list(playing.values()), [progress.trails[row] for row in playing])
        return self

    def _reset(self, reseeds: Sequence[int]) -> None:
        starts = zip(self._environments, reseeds, strict=True)
        for reset in [begin(self.cohort.family, environment.start, number) for environment, number in starts]:
            reset.result()

    def _playing(self) -> Iterator[tuple[int, TrainingEnvironment]]:
        return ((row, each) for row, each in enumerate(self._environments) if row not in self.faults)

    def _take_metrics(self) -> None:
        if isinstance(self.agent, Reporting):
            metrics = self.agent.metrics()
            for row, _ in self._playing():
                self.log.write(
                    row, self.steps, {f"training/{name}": np.ravel(each)[row] for name, each in metrics.items()}
                )
            self.faults.require_finite(metrics, self.steps)
