"""Loops on a lent toy corridor, which pays the number of the action, and what they leave in a folder."""

import json

import numpy as np

from rl_regimes.plugins import Capacity

CAPACITY = Capacity(parameters=1, representation="other", description="a constant")
# toy-low: 25 steps of 2 frames, curve points at 11 and 22, and 12 episodes at the end. `short` lasts 4 steps.
TOY = {"regime": "toy-low", "task": "short", "seed": 0, "builds_on": "dqn", "progress": False}


def always(action):
    return lambda observations: np.full(len(observations), action)


def play(env, steps=10**9):
    env.reset()
    for _ in range(steps):
        if any(env.step(0)[2:4]):
            env.reset()


def complete(lent, action=1):
    with lent as loan:
        loan.hand_over(always(action), CAPACITY)
        play(loan.env)
    return loan


def stored(folder, kind="runs"):
    return [json.loads(path.read_text()) for path in sorted((folder / kind).glob("*.json"))]


def curve(run):
    return {each["step"]: [episode["score"] for episode in each["episodes"]] for each in run["evaluations"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def handing(policy, capacity=CAPACITY):
    return lambda loan: (loan.hand_over(policy, capacity), play(loan.env))
