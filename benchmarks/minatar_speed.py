"""Five seeds of MinAtar's Breakout on one core, with an update every 4 steps.

`command` sets the whole of `regimes run`, with its start-up, compilation and evaluations, against
Stable-Baselines3's DQN in its stride. They take turns: the command is frozen while the peer has the core.
`flops` sets each baseline's steps against the time that their FLOPs take in NumPy's large matrix products.
It needs Linux. Name one of the two to run only that.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial

import loky
import numpy as np
from tabulate import tabulate
from training_speed import CORES, cohort_of, duel, ours, prepare, stable_baselines3, steps_per_second

from rl_regimes.harness.launch.workers import WORKER_ENVIRONMENT
from rl_regimes.plugins import this_cpu
from rl_regimes.schemas.submission import CORE_ALGORITHMS

REGIME, TASK, SEEDS = "minatar-100k", "breakout", 5
SETTINGS = {"update_every_steps": 4}
TURN_SECONDS, PEERS_TURN_STEPS = 3, 400
MATRIX_SIDE = 1_000


def breakout(algorithm):
    return cohort_of(algorithm, REGIME, TASK, SEEDS, **SETTINGS)


def command():
    cohort, seconds, peers_seconds = breakout("dqn"), 0, []
    words = ["run", "--algorithm", "dqn", "--regime", REGIME, "--task", TASK, "--seeds", str(SEEDS)]
    words += [word for name, value in SETTINGS.items() for word in ("--set", f"{name}={value}")]
    with loky.ProcessPoolExecutor(1, env=WORKER_ENVIRONMENT) as peer, tempfile.TemporaryDirectory() as folder:
        peer.submit(prepare, stable_baselines3, cohort, CORES[0]).result()
        process = subprocess.Popen(
            ["taskset", "-c", str(CORES[0]), sys.executable, "-m", "rl_regimes", *words, "--out", f"{folder}/out"],
            env=os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/empty"},
            stdout=subprocess.DEVNULL,
            process_group=0,
        )
        while process.returncode is None:
            started = time.perf_counter()
            with suppress(subprocess.TimeoutExpired):
                process.wait(TURN_SECONDS)
            seconds += time.perf_counter() - started
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGSTOP)
                peers_seconds.append(1 / steps_per_second([peer], PEERS_TURN_STEPS))
                os.killpg(process.pid, signal.SIGCONT)
        assert process.returncode == 0
    rate, peers_rate = cohort.total_steps / seconds, 1 / np.mean(peers_seconds)
    headers = ["seconds", "steps/s", "Stable-Baselines3's", "ratio"]
    return tabulate([[seconds, rate, peers_rate, rate / peers_rate]], headers, floatfmt=".2f")


def products(cohort, flops_per_step):
    """Does as many FLOPs as the cohort's steps count, and nothing else."""
    matrix = np.ones((MATRIX_SIDE, MATRIX_SIDE), np.float32)

    def advance(steps):
        times = round(steps * len(cohort.runs) * flops_per_step / (2 * MATRIX_SIDE**3))
        for _ in range(times):
            matrix @ matrix
        return times * 2 * MATRIX_SIDE**3 / flops_per_step

    return advance


def flops():
    rows = []
    for algorithm in CORE_ALGORITHMS:
        cohort = breakout(algorithm)
        capacity = cohort.algorithm.load().agent(cohort.training, [0]).capacity()
        per_step = capacity.flops_per_action + capacity.flops_per_update * capacity.updates_per_step
        steps = 80 if algorithm == "iqn" else 400
        limit, rate, *ratios = duel(cohort, [partial(products, flops_per_step=per_step)], [ours], steps)
        rows.append([algorithm, rate, per_step / 1e6, limit * per_step / 1e9, *ratios])
    headers = ["algorithm", "steps/s", "MFLOP a step", "NumPy's GFLOP/s", "times its FLOPs' time", "range"]
    return tabulate(rows, headers, floatfmt=".2f")


if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"
    for name in sys.argv[1:] or ("command", "flops"):
        print({"command": command, "flops": flops}[name](), end="\n\n", flush=True)
    print(this_cpu().name)
