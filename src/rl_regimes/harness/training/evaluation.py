"""Evaluates a cohort's frozen policy on whole episodes, each from its own seed."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rl_regimes.environments.seeds import evaluation_seed, exploration_seed
from rl_regimes.harness.cohort import Cohort, RunKey
from rl_regimes.harness.training.failures import Faults
from rl_regimes.harness.training.threads import begin
from rl_regimes.plugins import Environment, Policy, Recurrent, Regime, Separable
from rl_regimes.schemas.files.run import Episode, Evaluation, pack_actions

MAX_LANES = 10
"""Episodes of one run that are played side by side, so that the network sees them as a batch."""
STRAGGLERS = 2
"""A run with no more episodes than this left leaves its cohort's batch, which so never waits on a long game."""


class Player(Protocol):
    """The part of an agent that is evaluated."""

    def policy(self) -> Policy: ...


@dataclass
class Play:
    """An evaluation episode under way."""

    seed: int
    epsilon: float
    score: float = 0.0
    last_reward: float = 0.0
    actions: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._exploration = np.random.default_rng(exploration_seed(self.seed))

    def choose(self, greedy: int, allowed: int) -> int:
        explore = self._exploration.random() < self.epsilon
        self.actions.append(int(self._exploration.integers(allowed)) if explore else greedy)
        return self.actions[-1]


def plays_at(regime: Regime, run: RunKey, step: int) -> list[Play]:
    """The episodes that the protocol asks of a run at this step."""
    conditions = regime.conditions
    episodes = conditions.eval_episodes or 1
    episodes = episodes if step == regime.budget_steps else min(regime.curve_episodes, episodes)
    seeds = (evaluation_seed(run.task, run.seed, step, index) for index in range(episodes))
    return [Play(seed, conditions.eval_epsilon or 0.0) for seed in seeds]


def evaluation_of(plays: Sequence[Play], regime: Regime, step: int) -> Evaluation:
    final = step == regime.budget_steps
    episodes = (
        Episode(
            seed=each.seed,
            score=each.score,
            steps=len(each.actions),
            actions=pack_actions(each.actions) if final else None,
        )
        for each in plays
    )
    return Evaluation(step=step, episodes=tuple(episodes))


class _Lanes:
    """One run's episodes, several at a time. The next is reset ahead, since on Atari that takes 130 ms."""

    def __init__(
        self, cohort: Cohort, run: RunKey, allowed: int, idle: list[Environment], step: int, view: NDArray[Any]
    ) -> None:
        self._cohort, self._task, self._idle, self.observations = cohort, run.task, idle, view
        self._allowed = allowed
        self.plays = plays_at(cohort.regime, run, step)
        self.active: dict[int, tuple[Play, Environment]] = {}
        self._waiting = deque(self.plays)
        self._ready: deque[tuple[Play, Future[tuple[Environment, NDArray[Any]]]]] = deque()
        for _ in range(len(view)):
            self._prepare()

    def open(self) -> None:
        for lane in range(len(self.observations)):
            self._fill(lane)
        self._prepare()

    def send(self, greedy: dict[int, int]) -> None:
        for lane, (play, environment) in self.active.items():
            environment.send(play.choose(greedy[lane], self._allowed))

    def receive(self) -> None:
        for lane, (play, environment) in list(self.active.items()):
            outcome = environment.receive()
            play.score, play.last_reward = play.score + outcome.reward, outcome.reward
            self.observations[lane] = outcome.observation
            if outcome.terminated or outcome.truncated:
                del self.active[lane]
                self._idle.append(environment)
                self._fill(lane)
                self._prepare()

    def _fill(self, lane: int) -> None:
        if self._ready:
            play, reset = self._ready.popleft()
            environment, self.observations[lane] = reset.result()
            self.active[lane] = play, environment

    def _prepare(self) -> None:
        if self._waiting:
            play, spare = self._waiting.popleft(), self._idle.pop() if self._idle else None
            self._ready.append((play, begin(self._cohort.family, self._reset, spare, play.seed)))

    def _reset(self, spare: Environment | None, seed: int) -> tuple[Environment, NDArray[Any]]:
        environment = spare or self._cohort.family.make(self._task, self._cohort.regime.conditions)
        return environment, environment.reset(seed)


_Ask = Callable[[dict[int, _Lanes]], Iterator[tuple[int, dict[int, int]]]]
"""From the runs that are playing to each one's greedy action in each lane."""


class Evaluator:
    def __init__(self, cohort: Cohort, faults: Faults) -> None:
        self._cohort, self._faults, self._actions_by_run = cohort, faults, cohort.actions_by_run
        self._idle: list[list[Environment]] = [[] for _ in cohort.runs]

    def evaluate(
        self, agent: Player | Recurrent, step: int, pulse: Callable[[], None] = lambda: None
    ) -> dict[int, Evaluation]:
        """For each run that has not failed. Every episode is played to its end, so short ones are not favoured."""
        cohort, task = self._cohort, self._cohort.training.task
        episodes = len(plays_at(cohort.regime, cohort.runs[0], step))
        width = 1 if isinstance(agent, Recurrent) else min(MAX_LANES, episodes)
        observations = np.zeros((len(cohort.runs), width, *task.observation_shape), task.observation_dtype)
        runs = {
            row: _Lanes(cohort, run, self._actions_by_run[row], self._idle[row], step, observations[row])
            for row, run in enumerate(cohort.runs)
            if row not in self._faults
        }
        ask = self._recurrent_asker(agent) if isinstance(agent, Recurrent) else self._asker(agent, observations)
        self._each(runs, lambda row, lanes: lanes.open())
        while playing := {row: lanes for row, lanes in runs.items() if lanes.active and row not in self._faults}:
            greedy = dict(ask(playing))
            self._each(playing, lambda row, lanes: lanes.send(greedy[row]))  # noqa: B023
            self._each(playing, lambda row, lanes: lanes.receive())
            pulse()
        return {row: evaluation_of(runs[row].plays, cohort.regime, step) for row in runs if row not in self._faults}

    def _each(self, runs: dict[int, _Lanes], do: Callable[[int, _Lanes], None]) -> None:
        for row, lanes in runs.items():
            try:
                if row not in self._faults:
                    do(row, lanes)
            except Exception as error:
                self._faults.add(row, error)

    def _recurrent_asker(self, policy: Recurrent) -> _Ask:
        """For one run in one lane, since the episodes' policies may well keep their memory in one place."""
        act: Any = None

        def ask(playing: dict[int, _Lanes]) -> Iterator[tuple[int, dict[int, int]]]:
            nonlocal act
            (play, _), observation = playing[0].active[0], playing[0].observations[0].copy()
            if not play.actions:
                act = policy.new_episode()
            chosen = act(observation, play.actions[-1] if play.actions else None, play.last_reward)
            yield 0, {0: self._faults.legal(np.ravel(chosen), (1,))[0]}

        return ask

    def _asker(self, agent: Player, observations: NDArray[Any]) -> _Ask:
        """The batch that a run is in depends on its own episodes alone, or another's luck would move its floats."""
        shared, (runs, width) = agent.policy(), observations.shape[:2]
        lone: dict[int, Policy] = {0: shared} if runs == 1 else {}
        separable = agent if isinstance(agent, Separable) else None

        def ask(playing: dict[int, _Lanes]) -> Iterator[tuple[int, dict[int, int]]]:
            together = None
            for row, lanes in playing.items():
                if separable and row not in lone and len(lanes.active) <= STRAGGLERS < width:
                    lone[row] = separable.lone_policy(row)
                if row in lone:
                    # A batch shrinks by halves, so that few shapes are compiled.
                    size = 2 ** math.ceil(math.log2(len(lanes.active))) if runs == 1 else STRAGGLERS
                    kept = sorted(range(width), key=lambda lane: lane not in lanes.active)[:size]
                    chosen = lone[row](observations[row, kept][None])
                    yield row, dict(zip(kept, self._faults.legal(chosen, (1, len(kept)), row)[0], strict=True))
                else:
                    together = together or self._faults.legal(shared(observations.copy()), (runs, width))
                    yield row, dict(enumerate(together[row]))

        return ask
