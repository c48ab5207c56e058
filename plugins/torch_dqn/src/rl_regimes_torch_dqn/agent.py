"""DQN behind the agent interface. An agent trains one run, so each array from the harness has one row."""

import copy
import io
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from rl_regimes.plugins import Capacity, Feedback, Policy, Regime, Resources, TaskSpec, Training, this_cpu
from rl_regimes_torch_dqn.memory import Batch, Memory
from rl_regimes_torch_dqn.settings import ATARI, MINATAR, Settings

PASSES_PER_UPDATE = 4
"""A forward pass of each network, and a backward pass that counts as two, as the baselines count it."""
RUNTIME_BYTES = 5 * 10**8
"""A rough figure for the memory that PyTorch takes."""


class QNetwork(nn.Module):
    def __init__(self, task: TaskSpec, settings: Settings) -> None:
        super().__init__()
        self.scale = 1 / 255 if task.pixels else 1
        self.layers, inputs = nn.Sequential(), task.observation_shape[0]
        for channels, kernel, stride in settings.convolutions:
            self.layers.extend([nn.Conv2d(inputs, channels, kernel, stride), nn.ReLU()])
            inputs = channels
        self.layers.append(nn.Flatten())
        widths = self.layers(torch.zeros(1, *task.observation_shape)).shape[1], *settings.hidden_units
        for inputs, units in pairwise(widths):
            self.layers.extend([nn.Linear(inputs, units), nn.ReLU()])
        self.layers.append(nn.Linear(widths[-1], task.actions))

    def forward(self, observations: NDArray[Any]) -> Tensor:
        """Map observations [B, ...] to Q-values [B, A]."""
        q_values: Tensor = self.layers(torch.tensor(observations, dtype=torch.float32).mul_(self.scale))
        return q_values

    @torch.no_grad()
    def greedy(self, observations: NDArray[Any]) -> NDArray[np.int64]:
        return self.forward(observations).argmax(dim=1).numpy()


class TorchDQN:
    def __init__(self, training: Training, seed: int) -> None:
        self.task, self.settings = training.task, Settings.model_validate(training.settings)
        settings = self.settings
        with torch.random.fork_rng(devices=[]):  # Layers draw from the global generator, which is left as it was.
            torch.manual_seed(seed)
            self.online = QNetwork(self.task, settings)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimizer = torch.optim.Adam(
            self.online.parameters(), settings.learning_rate, eps=settings.optimizer_epsilon, fused=True
        )
        # Each step adds a row, and one more if it ends an episode. Rows that are never written take no memory.
        rows = min(settings.replay_capacity_steps, 2 * training.steps + 1)
        self.memory = Memory(self.task, rows, settings.n_step, settings.discount)
        self.generator = np.random.default_rng(seed)
        self.steps, self.updates, self.action, self.loss = 0, 0, 0, 0.0

    def start(self, observation: NDArray[Any]) -> NDArray[np.int64]:
        self.memory.begin(observation[0])
        return self._act(observation)

    def step(self, feedback: Feedback) -> NDArray[np.int64]:
        settings = self.settings
        reward = feedback.reward.clip(-1, 1) if settings.clip_rewards else feedback.reward
        terminal = feedback.terminated | (feedback.life_lost & settings.terminal_on_life_loss)
        self.memory.add(self.action, reward[0], terminal[0], feedback.reached[0])
        if feedback.terminated[0] or feedback.truncated[0]:
            self.memory.begin(feedback.observation[0])
        self.steps += 1
        if self.steps >= settings.learning_starts_steps and self.steps % settings.update_every_steps == 0:
            self._update(self.memory.sample(settings.batch_size, self.generator))
        return self._act(feedback.observation)

    def policy(self) -> Policy:
        frozen = copy.deepcopy(self.online)
        return lambda observations: frozen.greedy(observations[0])[None]

    def capacity(self) -> Capacity:
        with FlopCounterMode(display=False) as counter:
            self.online.greedy(np.zeros((1, *self.task.observation_shape)))
        return Capacity(
            parameters=sum(weights.numel() for weights in self.online.parameters()),
            representation="scalar",
            outputs_per_action=1,
            flops_per_action=counter.get_total_flops(),
            flops_per_update=self.settings.batch_size * PASSES_PER_UPDATE * counter.get_total_flops(),
            updates_per_step=1 / self.settings.update_every_steps,
        )

    def metrics(self) -> dict[str, NDArray[Any]]:
        return {"loss": np.array([self.loss]), "epsilon": np.array([self._epsilon()])}

    def save(self, file: BinaryIO) -> None:
        state = {
            "online": self.online.state_dict(),
            "target": self.target.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "generator": self.generator.bit_generator.state,
            "progress": (self.steps, self.updates, self.action, self.loss),
        }
        torch.save(state, archive := io.BytesIO())  # PyTorch's format wants a file to itself.
        np.save(file, np.frombuffer(archive.getvalue(), np.uint8))
        self.memory.save(file)

    def restore(self, file: BinaryIO) -> None:
        state = torch.load(io.BytesIO(np.load(file).tobytes()), weights_only=True)
        self.online.load_state_dict(state["online"])
        self.target.load_state_dict(state["target"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.generator.bit_generator.state = state["generator"]
        self.steps, self.updates, self.action, self.loss = state["progress"]
        self.memory.restore(file)

    def _epsilon(self) -> float:
        progress = (self.steps - self.settings.learning_starts_steps) / self.settings.epsilon_decay_steps
        return 1 - (1 - self.settings.final_epsilon) * min(max(progress, 0), 1)

    def _act(self, observation: NDArray[Any]) -> NDArray[np.int64]:
        explore = self.generator.random() < self._epsilon()
        self.action = int(self.generator.integers(self.task.actions) if explore else self.online.greedy(observation)[0])
        return np.array([self.action])

    def _update(self, batch: Batch) -> None:
        q_tm1 = self.online(batch.s_tm1).gather(1, torch.from_numpy(batch.a_tm1)[:, None])[:, 0]
        targets = torch.from_numpy(batch.r_t) + torch.from_numpy(batch.discount_t) * self.target(batch.s_t).amax(dim=1)
        loss = nn.functional.huber_loss(q_tm1, targets)
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        if self.settings.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.online.parameters(), self.settings.max_gradient_norm)
        self.optimizer.step()
        self.updates, self.loss = self.updates + 1, loss.item()
        if self.updates % self.settings.target_sync_updates == 0:
            self.target.load_state_dict(self.online.state_dict())


class Factory:
    def settings(self, regime: Regime) -> Settings:
        if regime.family == "minatar" and regime.version > 1:
            low_data = {"update_every_steps": 1, "epsilon_decay_steps": 10_000, "learning_rate": 3e-4}
            return MINATAR.model_copy(update=low_data if (regime.trial_of or regime.name) == "minatar-100k" else {})
        return ATARI if regime.family == "atari" else Settings()

    def resources(self, training: Training) -> Resources:
        task, frames = training.task, min(training.settings.replay_capacity_steps, training.steps)
        frame_bytes = prod(task.observation_shape[task.stacked :]) * np.dtype(task.observation_dtype).itemsize
        return Resources(this_cpu(), host_bytes_per_run=frames * frame_bytes, host_bytes_per_worker=RUNTIME_BYTES)

    def agent(self, training: Training, seeds: Sequence[int]) -> TorchDQN:
        (seed,) = seeds
        return TorchDQN(training, seed)

    def export_weights(self, agent: TorchDQN, run: int) -> dict[str, NDArray[Any]]:
        return {name: weights.numpy() for name, weights in agent.online.state_dict().items()}

    def import_weights(self, training: Training, seeds: Sequence[int], weights: Mapping[str, NDArray[Any]]) -> TorchDQN:
        agent = self.agent(training, seeds)
        agent.online.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        return agent
