"""Trains a baseline on an MDP through `rl_regimes.run`, and gets at what its network predicted along the way."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import jax
import numpy as np
from long.mdps import DISCOUNT, FAMILY

import rl_regimes
from rl_regimes.api.registration import registry
from rl_regimes.baselines.parts import MethodFactory
from rl_regimes.plugins import Algorithm, Conditions, Regime, Suite, hookimpl

SEEDS, STEPS, SNAPSHOT_EVERY_STEPS = 16, 6_000, 100
SETTLED_STEPS = STEPS // 2
"""Snapshots from here on are used. Each has learnt from at least this many steps."""
SETTINGS = {
    "discount": DISCOUNT,
    "n_step": 1,  # Longer returns of an exploring policy do not lead to the optimal values.
    "final_epsilon": 1.0,  # Random play, whose visits can be worked out.
    "hidden_units": [32],
    "learning_rate": 2e-3,
    "optimizer_epsilon": 1e-8,
    "update_every_steps": 2,
    "target_sync_updates": 25,
}


@dataclass(frozen=True)
class RecordingFactory(MethodFactory):
    """The baseline's own agent, which also writes its prediction in every state whenever it is evaluated."""

    folder: Path

    def agent(self, training, seeds):
        agent, calls = super().agent(training, seeds), count(1)
        states, policy = np.eye(*training.task.observation_shape, dtype=np.float32), agent.policy
        predict = jax.jit(jax.vmap(lambda params, key: agent.learner.network.apply(params, key, states)))

        def recorded_policy():
            call = next(calls)
            prediction = predict(agent.state.params, jax.random.split(jax.random.key(call), len(seeds)))
            np.savez(self.folder / f"{call}.npz", **{k: v for k, v in prediction._asdict().items() if v is not None})
            return policy()

        agent.policy = recorded_policy
        return agent


class Snapshots(NamedTuple):
    """Each array but `steps` begins [snapshot, seed, state], and goes on as in a `Prediction`."""

    steps: np.ndarray
    q_values: np.ndarray
    distribution: np.ndarray | None = None
    taus: np.ndarray | None = None


def train(baseline, task, folder, *, schedule_steps=STEPS, **settings):
    """The settled snapshots. A `schedule_steps` beyond `STEPS` slows the schedules, as in any trial."""
    regime = Regime(
        name="mdp",
        family=FAMILY.name,
        budget_steps=schedule_steps,
        suite="mdps",
        conditions=Conditions(score_kind="final", sticky_action_probability=0, eval_epsilon=0, eval_episodes=1),
        curve_every_steps=SNAPSHOT_EVERY_STEPS,
    )
    plugin = SimpleNamespace(
        regimes_environments=hookimpl(lambda: [FAMILY]),
        regimes_suites=hookimpl(lambda: [Suite(name="mdps", family=FAMILY.name, tasks=FAMILY.tasks)]),
        regimes_regimes=hookimpl(lambda: [regime]),
    )
    factory = RecordingFactory(registry().algorithms[baseline].load().method, folder)
    try:
        rl_regimes.register(plugin)
        rl_regimes.run(
            out=folder / "study",
            algorithms=Algorithm(f"recorded-{baseline}", baseline, lambda: factory, builds_on=baseline),
            regimes=regime.name,
            tasks=task,
            seeds=SEEDS,
            steps=None if schedule_steps == STEPS else STEPS,
            settings=SETTINGS | settings,
            progress=False,
        )
    finally:
        registry.cache_clear()
    steps = np.arange(SETTLED_STEPS, STEPS + 1, SNAPSHOT_EVERY_STEPS)
    files = [dict(np.load(folder / f"{step // SNAPSHOT_EVERY_STEPS}.npz")) for step in steps]
    assert len(files[0]["q_values"]) == SEEDS, "the runs must train as one cohort"
    return Snapshots(steps, **{name: np.array([file[name] for file in files]) for name in files[0]})
