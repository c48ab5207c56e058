"""A baseline's agent on invented experience, with no harness around it."""

import jax
import numpy as np

from rl_regimes.api.registration import registry
from rl_regimes.plugins import Feedback, Training


def agent_for(name, task, seeds, *, actions_by_run=(), steps=1000, **changes):
    factory = registry().algorithms[name].load()
    usual = {"learning_starts_steps": 10, "n_step": 2, "batch_size": 4, "hidden_units": (8, 8)}
    settings = factory.settings(registry().regimes["control-low"]).model_copy(update=usual | changes)
    return factory.agent(Training(task, settings, steps, steps, actions_by_run), seeds)


def observations(task, seeds, step):
    """Each run's depend on its own seed alone."""
    drawn = [np.random.default_rng([seed, step]).random(task.observation_shape) for seed in seeds]
    return (np.array(drawn) * (255 if task.pixels else 1)).astype(task.observation_dtype)


def feed(agent, task, seeds, steps):
    """The actions [steps, runs] that it answers with. Every reward is -1, and episodes end at random, in both ways."""
    chosen = []
    for step in steps:
        if step == 0:
            chosen.append(agent.start(observations(task, seeds, 0)))
            continue
        luck = np.array([np.random.default_rng([step, seed, 1]).random() for seed in seeds])
        terminated, truncated, reached = luck < 0.1, luck > 0.7, observations(task, seeds, step)
        ended = (terminated | truncated).reshape(-1, *[1] * len(task.observation_shape))
        following = np.where(ended, observations(task, seeds, step + 10**6), reached)
        feedback = Feedback(-np.ones(len(seeds), "f"), terminated, truncated, luck > 1, reached, following)
        chosen.append(agent.step(feedback))
    return np.array(chosen)


def leaves(tree):
    return [np.array(leaf) for leaf in jax.tree.leaves(tree)]
