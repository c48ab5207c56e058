"""Training speed on a CPU, as ratios: to Stable-Baselines3, of two cores to one, and of a full memory to an empty one.

The two sides of a ratio stay alive in processes of their own and take turns, so that a drift in the machine's
speed falls on both. Both get the same allocator and thread settings. Start-up, compilation and the steps before
learning are left out; emulation is in. It needs Linux, two idle cores and 18 GB. Name cases to run only those.
"""

import os
import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial

import loky
from tabulate import tabulate

from rl_regimes.api.registration import registry
from rl_regimes.baselines.common.arithmetic import this_cpu_has_bfloat16
from rl_regimes.harness.launch.workers import WORKER_ENVIRONMENT
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.profiling.timing import warmed_up_trainer
from rl_regimes.plugins import this_cpu
from rl_regimes.schemas.files.study import Study

ROUNDS = 15
CORES = sorted(os.sched_getaffinity(0))


def cohort_of(algorithm, regime="atari-100k", task="pong", runs=1, **settings):
    grid = {"algorithms": (algorithm,), "regimes": (regime,), "tasks": (task,), "seeds": runs}
    (cohort,) = make_plan(Study(protocol="1.0", **grid, settings=settings), registry()).cohorts
    return cohort


def ours(cohort, *, full=False):
    with warmed_up_trainer(cohort) as trainer:  # On one core it has nothing to close.
        pass
    if full:
        fill(trainer.agent)

    def advance(steps):
        for _ in range(steps):
            trainer.step()
        return steps * len(cohort.runs)

    return advance


def fill(agent):
    """Adds invented steps, by the learner's own functions, until the memory has wrapped round."""
    import jax
    import jax.numpy as jnp

    from rl_regimes.baselines.common.replay import Experience

    replay, sampler = agent.learner.replay, agent.learner.sampler

    def add(step, state):
        frame = (step + jnp.arange(replay.frame_size)).astype(jnp.uint8)
        ended = step % 1000 == 0
        memory = replay.add(state.memory, Experience(step % 6, jnp.float32(0), ended, ended, frame, frame))
        return state._replace(memory=memory, sampler=sampler.admit(state.sampler, state.memory, memory))

    agent.state = jax.jit(partial(jax.lax.fori_loop, 0, replay.capacity, add), donate_argnums=0)(agent.state)
    first, end = replay.span(agent.state.memory)
    assert end - first > 999_000


def peers_atari(cohort):
    import ale_py  # noqa: F401  (registers the games)
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    return "CnnPolicy", VecFrameStack(make_atari_env("PongNoFrameskip-v4", seed=0), 4), {}


def peers_control(cohort):
    return "MlpPolicy", cohort.runs[0].task, {"net_arch": list(cohort.training.settings.hidden_units)}


def peers_minatar(cohort):
    """The same game under Gymnasium's interface, and the same network."""
    import gymnasium
    import torch
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    task, settings = cohort.training.task, cohort.training.settings
    game = cohort.family.make(cohort.runs[0].task, cohort.regime.conditions)
    ((filters, kernel, stride),), (channels, side, _) = settings.convolutions, task.observation_shape

    class Game(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 1, task.observation_shape, bool)
        action_space = gymnasium.spaces.Discrete(task.actions)

        def reset(self, seed=None, options=None):
            return game.reset(seed), {}

        def step(self, action):
            game.send(action)
            return *game.receive()[:4], {}

    class Torso(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, filters * ((side - kernel) // stride + 1) ** 2)
            self.convolution = torch.nn.Conv2d(channels, filters, kernel, stride)

        def forward(self, observations):
            return self.convolution(observations).relu().flatten(1)

    return "MlpPolicy", Game(), {"features_extractor_class": Torso, "net_arch": list(settings.hidden_units)}


PEERS_TASK = {"atari": peers_atari, "control": peers_control, "minatar": peers_minatar}


def stable_baselines3(cohort):
    """One run. It has no way to train several together, so its rate on a core is that of one."""
    from sb3_contrib import QRDQN
    from stable_baselines3 import DQN

    settings = cohort.training.settings
    policy, environment, network = PEERS_TASK[cohort.family.name](cohort)
    quantiles = {"n_quantiles": settings.quantiles} if cohort.algorithm.name == "qr-dqn" else {}
    model = (QRDQN if quantiles else DQN)(
        policy,
        environment,
        policy_kwargs=network | quantiles,
        buffer_size=cohort.training.steps,
        batch_size=settings.batch_size,
        n_steps=settings.n_step,
        learning_starts=64,
        train_freq=settings.update_every_steps,
        target_update_interval=settings.target_sync_updates * settings.update_every_steps,
        learning_rate=settings.learning_rate,
        max_grad_norm=settings.max_gradient_norm or float("inf"),  # It has no way to skip the norm.
        exploration_initial_eps=settings.final_epsilon,
        exploration_final_eps=settings.final_epsilon,
        device="cpu",
        seed=0,
    )

    def advance(steps):
        model.learn(steps, reset_num_timesteps=False)
        return steps

    advance(80)
    return advance


def pin(core):
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), {core})


def prepare(build, cohort, core):
    pin(core)
    # Functions sent to a worker do not share their globals, so the trainer is kept on a module.
    loky.advance = build(cohort)


def advance(steps):
    return loky.advance(steps)


def steps_per_second(workers, steps):
    start = time.perf_counter()
    taken = sum(turn.result() for turn in [worker.submit(advance, steps) for worker in workers])
    return taken / (time.perf_counter() - start)


def duel(cohort, first, second, steps):
    """Each side is a list of trainers that work at once, each on a core of its own."""
    with ExitStack() as stack:
        sides = []
        for builders in (first, second):
            sides.append([stack.enter_context(loky.ProcessPoolExecutor(1, env=WORKER_ENVIRONMENT)) for _ in builders])
            for worker, build, core in zip(sides[-1], builders, CORES, strict=False):
                worker.submit(prepare, build, cohort, core).result()
        rounds = [[steps_per_second(side, steps) for side in sides] for _ in range(1 + ROUNDS)][1:]
    ratios = [mine / theirs for mine, theirs in rounds]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    return [*rates, statistics.median(ratios), f"{min(ratios):.2f} to {max(ratios):.2f}"]


CASES = {
    "dqn": lambda: duel(cohort_of("dqn"), [ours], [stable_baselines3], 60),
    "dqn-bfloat16": lambda: duel(cohort_of("dqn", matmul_precision="bfloat16"), [ours], [stable_baselines3], 60),
    "qr-dqn": lambda: duel(cohort_of("qr-dqn"), [ours], [stable_baselines3], 40),
    "cartpole": lambda: duel(cohort_of("dqn", "control-high", "CartPole-v1", 15), [ours], [stable_baselines3], 600),
    "two-cores": lambda: duel(cohort_of("dqn"), [ours, ours], [ours], 60),
    "full-memory": lambda: duel(cohort_of("prioritized", "atari-200m"), [partial(ours, full=True)], [ours], 120),
}

if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"
    if not this_cpu_has_bfloat16():
        print("This CPU has no instructions for bfloat16, so that case is left out.")
        del CASES["dqn-bfloat16"]
    rows = [[name, *CASES[name]()] for name in sys.argv[1:] or CASES]
    print(tabulate(rows, ["case", "steps/s", "against, steps/s", "median ratio", "range"], floatfmt=".2f"))
    print(this_cpu().name)
