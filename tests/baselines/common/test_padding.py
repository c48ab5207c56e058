"""A cohort whose runs have 3, 6 and 18 actions."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from agents import agent_for, feed, observations
from builders import CORE

from rl_regimes.baselines.common.learner import run_key
from rl_regimes.baselines.dueling import combine
from rl_regimes.plugins import TaskSpec

TASK, ACTIONS, SEEDS = TaskSpec((5,), "float32", actions=18), (3, 6, 18), (11, 12, 13)
STEPS = range(40)
# A third of the actions are random, and the target network is both used and synced.
SETTINGS = {"epsilon_decay_steps": 1, "final_epsilon": 0.3, "target_sync_updates": 7}


def q_values(agent, params, actions=None):
    return jax.jit(agent.learner.network.apply)(params, run_key(0), observations(TASK, range(9), 0), actions).q_values


def with_tempting_padding(agent):
    """Padded actions become far the best, in the target network too, so that any use of one shows."""
    ones = [jax.eval_shape(agent.learner.with_actions(actions).initial_params, run_key(0)) for actions in ACTIONS]

    def tempting(weights, *own):
        if own[0].shape == weights.shape[1:] or weights.ndim > 2:
            return weights
        pad = agent.learner.method.pad_outputs
        real = np.array([pad(np.ones(x.shape), n, 18 - n) for x, n in zip(own, ACTIONS, strict=True)])
        return weights + (1 - real) * np.linspace(50, 900, real.shape[-1], dtype="f")  # C51's last atoms gain most.

    params, target = (jax.tree.map(tempting, each, *ones) for each in agent.state[:2])
    agent.state = agent.state._replace(params=jax.tree.map(np.float32, params), target_params=target)


@pytest.mark.slow
@pytest.mark.parametrize("name", CORE)
def test_a_padded_run_is_the_run_alone_however_good_the_padding_looks(name):
    together = agent_for(name, TASK, SEEDS, actions_by_run=ACTIONS, **SETTINGS)
    first = feed(together, TASK, SEEDS, STEPS[:1])
    with_tempting_padding(together)
    chosen = np.concatenate([first, feed(together, TASK, SEEDS, STEPS[1:])])
    assert (chosen < ACTIONS).all()

    probes = np.array([observations(TASK, range(4), 0)] * 3)
    for row in (0, 1) if name == "dqn" else (0,):  # Each takes seconds to compile.
        seed, actions = SEEDS[row], ACTIONS[row]
        alone = agent_for(name, replace(TASK, actions=actions), [seed], **SETTINGS)
        assert feed(alone, TASK, [seed], STEPS)[:, 0].tolist() == chosen[:, row].tolist()
        padded = q_values(together, jax.tree.map(lambda leaf, row=row: leaf[row], together.state.params), actions)
        assert (padded.argmax(axis=1) >= actions).all()
        np.testing.assert_allclose(padded[:, :actions], q_values(alone, alone.state.params), atol=1e-4)
        assert together.metrics()["loss"][row] == pytest.approx(alone.metrics()["loss"][0], rel=1e-4)
        assert together.policy()(probes)[row].tolist() == alone.policy()(probes[:1])[0].tolist()
        assert (together.lone_policy(row)(probes[:1]) < actions).all()
        assert together.capacity_of(row) == alone.capacity()


@pytest.mark.parametrize(("baseline", "expected"), [("mean", [8, 9, 13]), ("max", [5, 6, 10])])
def test_dueling_subtracts_the_baseline_of_the_real_actions(baseline, expected):
    advantages, allowed = jax.numpy.array([[1.0, 2, 6, 99]]), np.array([True, True, True, False])
    q = combine(value=np.array([[10.0]]), advantages=advantages, baseline=baseline, allowed=allowed)
    assert q[0, :3].tolist() == expected
