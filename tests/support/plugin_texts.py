"""The source of a small plugin, as its author would type it."""

AGENT = """
import numpy as np
from pydantic import BaseModel

from rl_regimes.plugins import Algorithm, Capacity, Resources, hookimpl, this_cpu

ACTION = 0


class Settings(BaseModel):
    fault: str = "none"


class Pusher:
    def __init__(self, settings, runs):
        self.fault, self.runs = settings.fault, runs

    def start(self, observation):
        return np.full(self.runs, ACTION)

    def step(self, feedback):
        if self.fault == "raises":
            raise KeyError("lost")
        if self.fault == "exits":
            raise SystemExit(3)
        return np.arange(self.runs) * 2 if self.fault == "strays" else self.start(None)

    def metrics(self):
        if self.fault == "misshapes":
            return {"loss": np.zeros((self.runs, 3))}
        return {"loss": np.array([0.0, np.nan if self.fault == "diverges" else 0.0])[: self.runs]}

    def policy(self):
        return lambda observations: np.full(observations.shape[:2], ACTION)

    def capacity(self):
        return Capacity(parameters=1, representation="other", description="a constant")


class Factory:
    def settings(self, regime):
        return Settings()

    def resources(self, training):
        return Resources(this_cpu(), max_cohort=2)

    def agent(self, training, seeds):
        return Pusher(training.settings, len(seeds))


PUSHER = Algorithm("pusher", "Pushes one way", Factory, builds_on="dqn")
"""

PLUGIN = f"""{AGENT}

@hookimpl
def regimes_algorithms():
    return [PUSHER]
"""

TRIAL = {"regimes": "control-low", "tasks": "cartpole", "steps": 5, "eval_episodes": 1, "progress": False}
TRIAL_FLAGS = ["--regime", "control-low", "--task", "cartpole", "--steps", 5, "--eval-episodes", 1]
