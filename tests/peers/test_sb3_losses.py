"""With the same weights and experience, an update of ours is the one that Stable-Baselines3's `train()` makes.

Each side stores the same steps in its own replay memory and builds its own batch from them, so the n-step returns,
the frame stacks and the handling of episodes' ends are compared too. Only the choice of transitions is imposed.
"""

from dataclasses import dataclass
from unittest.mock import Mock

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common.logger import Logger

from rl_regimes.api.registration import registry
from rl_regimes.baselines.common.networks import block_convolution
from rl_regimes.baselines.parts import DQN, QRDQN, MethodFactory, UniformSampler
from rl_regimes.plugins import Feedback, TaskSpec, Training

torch.set_num_threads(1)

VECTORS = TaskSpec((6,), "float32", actions=3)
FRAMES = TaskSpec((4, 84, 84), "uint8", actions=6, stacked=True)
STEPS, BATCH = 28, 16
TERMINATED_AT, TRUNCATED_AT = (2, 21), (14,)
"""The batch is the first 16 steps. One episode in it is longer than any n, so some windows are whole."""
TOLERANCE = 2e-5
"""Relative. Float32 keeps 6e-8, and the two add up to 6,400 terms in different orders, layer after layer."""
UNCLIPPED = 1e9


class FirstTransitions(UniformSampler):
    def draw(self, state, memory, key, size, progress):
        return jnp.arange(size), jnp.ones(size)


class Ordered:
    def sampler(self, replay):
        return FirstTransitions(replay)


class OrderedDQN(Ordered, DQN): ...


class OrderedQRDQN(Ordered, QRDQN): ...


@dataclass
class Spaces(gymnasium.Env):
    observation_space: gymnasium.Space
    action_space: gymnasium.Space


def peer_of(name, task, settings):
    low, high = (0, 255) if task.pixels else (-np.inf, np.inf)
    observations = gymnasium.spaces.Box(low, high, task.observation_shape, task.observation_dtype)
    policy = {"optimizer_class": torch.optim.Adam, "optimizer_kwargs": {"eps": settings.optimizer_epsilon}}
    if not task.pixels:  # For pixels its default network must be ours.
        policy["net_arch"] = list(settings.hidden_units)
    if name == "qr-dqn":
        policy["n_quantiles"] = settings.quantiles
    peer = {"dqn": stable_baselines3.DQN, "qr-dqn": sb3_contrib.QRDQN}[name](
        "CnnPolicy" if task.pixels else "MlpPolicy",
        Spaces(observations, gymnasium.spaces.Discrete(task.actions)),
        policy_kwargs=policy,
        buffer_size=2 * STEPS,
        gamma=settings.discount,
        n_steps=settings.n_step,
        learning_rate=settings.learning_rate,
        max_grad_norm=settings.max_gradient_norm,
        device="cpu",
    )
    peer.set_logger(Logger(None, []))
    peer.replay_buffer.sample = lambda size, env: peer.replay_buffer._get_samples(np.arange(size), env)
    return peer


def in_torch_layout(params):
    """Weights and biases, layer by layer. Torch puts outputs first, and flattens an image channel by channel."""
    convolutions, arrays = params.get("~", {}), []
    for layer in range(len(convolutions) // 2):
        weights, bias = (convolutions[f"convolution_{layer}_{part}"] for part in "wb")
        arrays += [np.transpose(weights, (3, 2, 0, 1)), np.ravel(bias)]
    for name in sorted(params.keys() - {"~"}):
        weights = np.asarray(params[name]["w"])
        if convolutions and name == "linear":
            weights = weights.reshape(7, 7, 64, -1).transpose(2, 0, 1, 3).reshape(weights.shape)
        arrays += [weights.T, params[name]["b"]]
    return [np.array(array) for array in arrays]


def load(network, params):
    with torch.no_grad():
        for theirs, ours in zip(network.parameters(), in_torch_layout(params), strict=True):
            assert theirs.shape == ours.shape
            theirs.copy_(torch.from_numpy(ours))


def share_experience(agent, buffer, task):
    """Random observations, and rewards that put errors on both sides of the Huber threshold."""
    generator, blank = np.random.default_rng(0), np.zeros((1, *task.observation_shape), task.observation_dtype)

    def following(observation):
        if not task.stacked:
            return generator.standard_normal(blank.shape, np.float32)
        return np.concatenate([observation[:, 1:], generator.integers(256, size=(1, 1, 84, 84), dtype=np.uint8)], 1)

    observation = following(blank)
    action = agent.start(observation)
    for step in range(STEPS):
        terminated, truncated = np.array([step in TERMINATED_AT]), np.array([step in TRUNCATED_AT])
        reward, reached, over = generator.standard_normal(1, np.float32), following(observation), terminated | truncated
        buffer.add(observation, reached, action, reward, over, [{"TimeLimit.truncated": truncated[0]}])
        observation = following(blank) if over[0] else reached
        action = agent.step(Feedback(reward, terminated, truncated, np.array([False]), reached, observation))


class Pair:
    """Our learner and its peer, with the same online network, another for a target, and the same steps stored."""

    def __init__(self, name, task, **changes):
        factory = MethodFactory({"dqn": OrderedDQN, "qr-dqn": OrderedQRDQN}[name])
        defaults = factory.settings(registry().regimes["atari-100k" if task.pixels else "control-high"])
        shared = {"batch_size": BATCH, "discount": 0.9, "clip_rewards": False, "target_sync_updates": 100}
        self.settings = defaults.model_copy(update=shared | changes)
        agent = factory.agent(Training(task, self.settings, steps=STEPS, schedule_steps=STEPS), [0])
        self.peer = peer_of(name, task, self.settings)
        share_experience(agent, self.peer.replay_buffer, task)

        # Fresh weights give values near zero. Larger ones let the target network weigh as much as the rewards.
        online = jax.tree.map(lambda fresh: 2.5 * np.array(fresh), agent.state.params)
        target = jax.tree.map(np.flip, online)
        self.state = agent.state._replace(params=online, target_params=target)
        self._update = agent.programs.update
        self.network, peer_target = self.peer.policy.children()
        load(self.network, online)
        load(peer_target, target)

    def update(self, times):
        self.peer.train(gradient_steps=times, batch_size=BATCH)
        for _ in range(times):
            self.state, _ = self._update(self.state)

    def assert_same_mean_loss(self):
        difference = abs(float(self.state.loss) / self.peer.logger.name_to_value["train/loss"] - 1)
        assert_small("losses", difference, TOLERANCE)

    def assert_same_first_gradients(self):
        """After one update, Adam's first moment is a tenth of the gradient that it was given."""
        ours = in_torch_layout(optax.tree.scale(10, optax.tree.get(self.state.optimizer, "mu")))
        assert_small("gradients", max(distances(ours, [each.grad for each in self.network.parameters()])), TOLERANCE)


def assert_small(what, difference, tolerance):
    print(f"{what} differ by {difference:.1e}")
    assert difference < tolerance


def distances(ours, theirs):
    """For each array, relative to its own norm, so that a small layer cannot hide behind a large one."""
    pairs = zip(ours, (tensor.detach().numpy() for tensor in theirs), strict=True)
    return [np.linalg.norm(mine - other) / np.linalg.norm(other) for mine, other in pairs]


@pytest.mark.parametrize("name", ["dqn", "qr-dqn"])
@pytest.mark.parametrize("n_step", [1, 5])
def test_loss_and_gradients_on_vectors(name, n_step):
    pair = Pair(name, VECTORS, n_step=n_step, max_gradient_norm=UNCLIPPED)
    pair.update(1)
    pair.assert_same_mean_loss()
    pair.assert_same_first_gradients()


@pytest.mark.parametrize(
    ("name", "convolution_method", "n_step"),
    [("dqn", "auto", 10), ("qr-dqn", "auto", 10), ("dqn", "auto", 1), ("dqn", "direct", 10), ("dqn", "patches", 10)],
)
def test_loss_and_gradients_on_the_atari_network(name, convolution_method, n_step, monkeypatch):
    pair = Pair(name, FRAMES, convolution_method=convolution_method, n_step=n_step, max_gradient_norm=UNCLIPPED)
    hand_written = {layer: Mock(wraps=getattr(block_convolution, layer)) for layer in ("first_layer", "later_layer")}
    for layer, spy in hand_written.items():
        monkeypatch.setattr(block_convolution, layer, spy)
    pair.update(1)
    pair.assert_same_mean_loss()
    pair.assert_same_first_gradients()
    by_blocks = convolution_method == "auto" and jax.default_backend() == "cpu"
    assert [spy.called for spy in hand_written.values()] == [by_blocks, by_blocks]


@pytest.mark.parametrize("name", ["dqn", "qr-dqn"])
def test_twenty_clipped_steps_of_adam_move_the_weights_alike(name):
    pair = Pair(name, VECTORS, max_gradient_norm=0.1)
    before = in_torch_layout(pair.state.params)
    pair.update(20)
    pair.assert_same_mean_loss()
    clipped_norm = torch.nn.utils.get_total_norm([each.grad for each in pair.network.parameters()])
    assert float(clipped_norm) == pytest.approx(0.1, rel=1e-4)
    ours = [after - start for after, start in zip(in_torch_layout(pair.state.params), before, strict=True)]
    theirs = [after - torch.from_numpy(start) for after, start in zip(pair.network.parameters(), before, strict=True)]
    # Each step is rounded to the precision of a weight, which is a few hundred times its size.
    assert_small("changes of weights", max(distances(ours, theirs)), 10 * TOLERANCE)
