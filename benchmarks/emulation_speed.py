"""A cohort's emulators in one process for each core, against all of them in the worker. No network is involved.

Each run of the cohort plays a game of `atari-26` with one fixed action. It needs idle cores.
"""

import time
from dataclasses import replace
from types import SimpleNamespace

import loky
import numpy as np
from tabulate import tabulate

from rl_regimes.api.registration import registry
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training.emulator_processes import with_emulator_processes
from rl_regimes.harness.training.evaluation import Evaluator
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.plugins import this_cpu
from rl_regimes.readers.study import read_study

STEPS = 400
STUDY = {"algorithms": ["dqn"], "regimes": ["atari-100k"], "seeds": 1, "cohort_size": 26, "eval_episodes": 4}


def idle_agent(training, seeds):
    def act(_):
        return np.zeros(len(seeds), int)

    def policy():
        return lambda observations: np.zeros(observations.shape[:2], int)

    return SimpleNamespace(start=act, step=act, policy=policy, capacity_of=lambda run: None)


def seconds(cohort, cores):
    marks = [time.perf_counter()]
    with with_emulator_processes(cores, cohort) as emulated:
        trainer = Trainer(emulated).start()
        marks.append(time.perf_counter())
        for _ in range(STEPS):
            trainer.step()
        marks.append(time.perf_counter())
        Evaluator(emulated, trainer.faults).evaluate(trainer.agent, cohort.regime.budget_steps)
        marks.append(time.perf_counter())
    assert not trainer.faults
    return np.diff(marks)


if __name__ == "__main__":
    (cohort,) = make_plan(read_study(None, STUDY | {"conditions": {"max_episode_frames": 400}}), registry()).cohorts
    cohort = replace(cohort, algorithm=replace(cohort.algorithm, load=lambda: SimpleNamespace(agent=idle_agent)))
    apart, within = seconds(cohort, loky.cpu_count()), seconds(cohort, 1)
    parts = ["make and reset 26", f"{STEPS} steps of each", "evaluate each on 4 episodes of 100 steps"]
    headers = ["seconds to", f"in {loky.cpu_count()} processes", "in the worker", "ratio"]
    print(tabulate(zip(parts, apart, within, within / apart, strict=True), headers, floatfmt=".2f"))
    print(this_cpu().name)
