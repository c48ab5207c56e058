"""A plugin with tasks and agents simple enough to predict by hand. It needs no JAX."""

import os
import time
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from rl_regimes.plugins import (
    Algorithm,
    Capacity,
    Conditions,
    Device,
    Family,
    Outcome,
    ReferenceScore,
    ReferenceTable,
    Regime,
    Resources,
    Suite,
    TaskSpec,
    hookimpl,
)


class Corridor:
    """Pays the number of the action at each step. `uneven` lasts 1 step after an even seed, else 9."""

    def __init__(self, task, conditions):
        self.task = task

    def reset(self, seed):
        self.left = {"short": 4, "long": 2000}.get(self.task) or (9 if seed is None or seed % 2 else 1)
        return np.array([self.left], np.float32)

    def send(self, action):
        self.action = action

    def receive(self):
        self.left -= 1
        return Outcome(np.array([self.left], np.float32), float(self.action), self.left == 0, False, frames=2)


class ToySettings(BaseModel, extra="forbid"):
    action: int = 1
    fault: str = "none"


class Constant:
    """Always takes one action. With `fault = "counts"` its policy is the steps that it has seen, modulo 4.

    With "echoes" it is what it observes, modulo 4.
    """

    def __init__(self, settings, runs):
        self.settings, self.actions, self.steps = settings, np.full(runs, settings.action), 0

    def start(self, observation):
        return self.actions

    def step(self, feedback):
        self.steps += 1
        match self.settings.fault:
            case "raises":
                raise RuntimeError("a toy fault")
            case "dies":
                os._exit(9)
            case "dawdles":
                time.sleep(1)
        return self.actions

    def policy(self):
        if self.settings.fault == "echoes":
            return lambda observations: observations[..., 0].astype(int) % 4
        action = self.steps % 4 if self.settings.fault == "counts" else self.settings.action
        return lambda observations: np.full(observations.shape[:2], action)

    def capacity(self):
        return Capacity(parameters=1, representation="other", description="a constant")


@dataclass
class ConstantFactory:
    def settings(self, regime):
        return ToySettings()

    def resources(self, training):
        return Resources(Device(kind="cpu", name="toy"), max_cohort=4)

    def agent(self, training, seeds):
        return Constant(training.settings, len(seeds))


@hookimpl
def regimes_algorithms():
    return [Algorithm(name, "A constant action", ConstantFactory, builds_on="dqn") for name in ("steady", "other")]


@hookimpl
def regimes_environments():
    tasks = ("short", "uneven", "long")
    scores = {task: ReferenceScore(random=0, reference=8) for task in tasks}
    spec = TaskSpec((1,), "float32", actions=4)
    return [Family("toy", tasks, lambda *_: spec, Corridor, ReferenceTable(name="toy", scores=scores), 2)]


@hookimpl
def regimes_suites():
    return [Suite(name="corridors", family="toy", tasks=("short", "uneven"), chosen_by="invented")]


@hookimpl
def regimes_regimes():
    conditions = Conditions(score_kind="final", sticky_action_probability=0, eval_epsilon=0, eval_episodes=12)
    return [
        Regime(
            name="toy-low",
            family="toy",
            budget_steps=25,
            suite="corridors",
            conditions=conditions,
            curve_every_steps=11,
            curve_episodes=2,
        )
    ]
