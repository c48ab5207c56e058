from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from builders import CORE

from rl_regimes.api.registration import registry
from rl_regimes.baselines.common.learner import UpdateInputs, clip_by_global_norm, epsilon_at, run_key
from rl_regimes.baselines.common.method import Losses
from rl_regimes.baselines.dqn import DQN
from rl_regimes.plugins import Conditions, Feedback, TaskSpec, Training

POINT = TaskSpec((1,), "float32", actions=2)


def factory_and_training(name, regime="control-low", task=POINT, **changes):
    factory = registry().algorithms[name].load()
    settings = factory.settings(registry().regimes[regime]).model_copy(update=changes)
    return factory, Training(task, settings, steps=1000, schedule_steps=1000)


def agent_of(name, seeds=(0,), **changes):
    factory, training = factory_and_training(name, **{"learning_starts_steps": 10, "n_step": 1} | changes)
    return factory.agent(training, seeds)


def play_bandit(agent, steps, runs=1, pay=1.0, end="terminated", between=lambda: None):
    """One state, in which action 1 pays."""
    observation = np.ones((runs, 1), np.float32)
    ends = {name: np.full(runs, name == end) for name in ("terminated", "truncated", "life_lost")}
    actions = agent.start(observation)
    for _ in range(steps):
        reward = (pay * actions).astype(np.float32)
        actions = agent.step(Feedback(reward, reached=observation, observation=observation, **ends))
        between()
    return agent


def weights(params):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(params)])


def q_values(agent):
    return agent.learner.network.apply(agent.state.params, run_key(0), jnp.ones((50, 1))).q_values.mean(axis=0)


def test_a_memory_larger_than_the_budget_forgets_nothing_however_short_the_episodes():
    agent = play_bandit(agent_of("dqn", learning_starts_steps=5000), 1000, end="truncated")
    assert tuple(map(int, agent.learner.replay.span(agent.state.memory))) == (0, 1000)


@pytest.mark.parametrize("name", CORE)
def test_every_baseline_learns_a_bandits_values(name):
    support = {"max_value": 5.0} if name == "c51" else {}
    agent = play_bandit(agent_of(name, **support), 500, pay=2.0)
    assert q_values(agent).tolist() == pytest.approx([0, 2], abs=0.1)
    assert agent.policy()(np.ones((1, 3, 1), np.float32)).tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"clip_rewards": True, "terminal_on_life_loss": True}, [0, 1]),
        # Bootstrapping: Q(1) = 3 + Q(1) / 2 and Q(0) = Q(1) / 2.
        ({"clip_rewards": False, "terminal_on_life_loss": False}, [3, 6]),
    ],
)
def test_clipping_and_lost_lives_follow_the_settings(changes, expected):
    agent = agent_of("dqn", discount=0.5, target_sync_updates=20, **changes)
    assert q_values(play_bandit(agent, 600, pay=3.0, end="life_lost")).tolist() == pytest.approx(expected, abs=0.1)


def test_updates_and_target_syncs_keep_their_schedule():
    agent, seen = agent_of("dqn", update_every_steps=4, target_sync_updates=2), []
    play_bandit(agent, 25, between=lambda: seen.append([weights(each) for each in agent.state[:2]]))
    changed = (np.diff(seen, axis=0) != 0).any(axis=-1)
    assert (np.flatnonzero(changed[:, 0]) + 2).tolist() == [12, 16, 20, 24]
    assert (np.flatnonzero(changed[:, 1]) + 2).tolist() == [16, 24]


def test_evaluation_neither_disturbs_training_nor_follows_it():
    undisturbed, agent = play_bandit(agent_of("iqn"), 60), agent_of("iqn")
    probes, answers = np.linspace(-9, 9, 50, dtype=np.float32).reshape(1, 50, 1), []
    play_bandit(agent, 60, between=lambda: answers.append((agent.policy(), agent.policy()(probes))))
    assert np.array_equal(weights(agent.state.params), weights(undisturbed.state.params))
    (early_policy, early_actions), (_, late_actions) = answers[0], answers[-1]
    assert np.array_equal(early_policy(probes), early_actions)
    assert not np.array_equal(early_actions, late_actions)


def test_a_run_in_a_cohort_is_the_same_run_alone():
    together = play_bandit(agent_of("prioritized", seeds=(7, 8)), 30, runs=2)
    first, second = (weights(jax.tree.map(lambda leaf, row=row: leaf[row], together.state.params)) for row in (0, 1))
    assert second == pytest.approx(weights(play_bandit(agent_of("prioritized", seeds=(8,)), 30).state.params), abs=1e-5)
    assert first != pytest.approx(second, abs=1e-2)


def test_without_a_target_network_double_q_is_dqn():
    dqn, double = (play_bandit(agent_of(name, target_sync_updates=1), 50, end=None) for name in ("dqn", "double-q"))
    assert np.array_equal(weights(dqn.state.params), weights(double.state.params))


def test_a_diverged_run_says_so_in_its_metrics_and_spares_its_cohort():
    metrics = play_bandit(agent_of("dqn", seeds=(0, 1)), 20, runs=2, pay=np.array([np.nan, 1])).metrics()
    assert np.isfinite([metrics["loss"], metrics["weight_norm"]]).tolist() == [[False, True]] * 2


def test_weights_scale_each_loss_and_leave_the_errors_alone():
    class Fixed(DQN):
        def loss(self, online, target, batch):
            return Losses(batch, batch)

    factory, training = factory_and_training("dqn")
    learner = replace(factory.learner(training), method=Fixed(training.settings))
    inputs = UpdateInputs(None, weights=jnp.array([1, 0.5]), batch=jnp.array([2.0, 4.0]), key=run_key(0))
    loss, errors = learner.objective({}, None, None, inputs)
    assert (loss, errors.tolist()) == (2.0, [2, 4])  # Broadcasting to [B, B] gives 2.25.
    with pytest.raises(ValueError, match="shape"):
        learner.objective({}, None, None, inputs._replace(batch=jnp.array([[2.0], [4.0]])))


def test_epsilon_falls_in_a_line_from_the_start_of_learning():
    _, training = factory_and_training("dqn", learning_starts_steps=100, epsilon_decay_steps=250_000, final_epsilon=0.1)
    steps = jnp.array([0, 100, 125_100, 999_999])
    assert epsilon_at(steps, training.settings).tolist() == pytest.approx([1, 1, 0.55, 0.1])


@pytest.mark.parametrize("scale", [0.0, 0.1, 10.0])
def test_gradient_clipping_is_optaxs(scale):
    gradients = {"a": scale * jnp.array([3.0]), "b": scale * jnp.array([4.0])}
    expected, _ = optax.clip_by_global_norm(1.0).update(gradients, optax.EmptyState())
    assert weights(clip_by_global_norm(gradients, 1.0)) == pytest.approx(weights(expected))


@pytest.mark.parametrize("name", CORE)
@pytest.mark.parametrize(
    ("regime", "task"),
    [
        ("atari-100k", "alien"),
        ("atari-200m", "pong"),
        ("control-high", "Acrobot-v1"),
        ("minatar-100k", "minatar_seaquest"),
        ("minatar-1m", "minatar_breakout"),
    ],
)
def test_standard_capacity_is_the_real_networks(name, regime, task):
    known = registry().regimes[regime]
    spec = registry().families[known.family].spec(task, Conditions())
    factory, training = factory_and_training(name, regime, spec)
    assert registry().algorithms[name].standard_capacity(known, spec) == factory.agent(training, [0]).capacity()
    assert set(registry().algorithms[name].setting_names) == set(type(training.settings).model_fields)


@pytest.mark.parametrize(
    ("name", "regime", "passes", "updates"),
    [("dqn", "atari-100k", 4, 1), ("double-q", "atari-100k", 4, 1), ("double-q", "atari-200m", 5, 0.25)],
)
def test_the_cost_of_the_nature_network_on_6_actions(name, regime, passes, updates):
    # Multiply-adds: 400 x 256 x 32, 81 x 512 x 64, 49 x 576 x 64, 3,136 x 512 and 512 x 6 make 9,346,048.
    factory, training = factory_and_training(name, regime, TaskSpec((4, 84, 84), "uint8", 6, stacked=True))
    found = factory.agent(training, [0]).capacity()
    assert (found.flops_per_action, found.updates_per_step) == (18_692_096, updates)
    assert found.flops_per_update == 32 * passes * 18_692_096


def test_dueling_on_18_actions_has_3_300_019_parameters():
    # Convolutions 8,224 + 32,832 + 36,928; two streams of 1,606,144; outputs 513 and 9,234.
    factory, training = factory_and_training("dueling", "atari-100k", TaskSpec((4, 84, 84), "uint8", 18, stacked=True))
    assert factory.agent(training, [0]).capacity().parameters == 3_300_019


@pytest.mark.parametrize(
    ("name", "optimizer", "rate", "epsilon", "final_epsilon", "sync_frames", "start", "norm"),
    [  # dqn_zoo's flags; Wang et al. 2016 for dueling.
        ("dqn", "rmsprop", 2.5e-4, 0.01 / 1024, 0.1, 40_000, 50_000, 0),
        ("double-q", "rmsprop", 2.5e-4, 0.01 / 1024, 0.01, 120_000, 50_000, 0),
        ("dueling", "rmsprop", 6.25e-5, 0.01 / 1024, 0.01, 120_000, 50_000, 10),
        ("prioritized", "rmsprop", 6.25e-5, 0.01 / 16384, 0.01, 120_000, 50_000, 0),
        ("c51", "adam", 2.5e-4, 0.01 / 32, 0.01, 40_000, 50_000, 10),
        ("qr-dqn", "adam", 5e-5, 0.01 / 32, 0.01, 40_000, 50_000, 10),
        ("iqn", "adam", 5e-5, 0.01 / 32, 0.01, 40_000, 20_000, 0),
    ],
)
def test_settings_at_200m_frames(name, optimizer, rate, epsilon, final_epsilon, sync_frames, start, norm):
    found = factory_and_training(name, "atari-200m")[1].settings
    assert (found.optimizer, found.learning_rate, found.optimizer_epsilon) == (optimizer, rate, epsilon)
    assert (found.final_epsilon, found.learning_starts_steps, found.max_gradient_norm) == (final_epsilon, start, norm)
    assert found.target_sync_updates * found.update_every_steps * 4 == sync_frames
