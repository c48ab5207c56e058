"""Runs a pack's search for learning rates with `rl_regimes.tune`, and keeps its scores in a small table.

Name the pack's folder, as in `python baselines/tune.py baselines/minatar`. The search in its tuning.toml is run in
parts, one algorithm, task and rate on each core, and each part's scores are added to tuning.csv. The search can
therefore go on from that table on another machine. `regimes tune` on the same file trains the same trials in one go.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import pandas as pd
import tomlkit

import rl_regimes

BASELINES = ("iqn", "qr-dqn", "c51", "prioritized", "dueling", "double-q", "dqn")
"""The slowest comes first, so that the workers finish together."""
COLUMNS = ["algorithm", "learning_rate", "regime", "task", "seed", "score"]


def train_part(study, part):
    """Return a row for each run of an algorithm's trial of one rate on one task."""
    algorithm, task, rate = part
    search = study["tuning"] | {"spaces": {algorithm: {"learning_rate": [rate]}}}
    with TemporaryDirectory() as work:
        (path := Path(work, "part.toml")).write_text(tomlkit.dumps(study | {"tasks": [task], "tuning": search}))
        rl_regimes.tune(path, out=work, jobs=1, checkpoint_minutes=0)
        runs = rl_regimes.to_frame(rl_regimes.load(Path(work, "trials")))
    return runs.assign(algorithm=algorithm, learning_rate=rate)[COLUMNS]


def merits(scores):
    """Return the mean normalised score of each algorithm (rows) at each rate (columns)."""
    normalised = pd.concat(
        rl_regimes.to_frame(rl_regimes.load(runs.drop(columns="learning_rate"))).assign(learning_rate=rate)
        for rate, runs in scores.groupby("learning_rate")
    )
    return normalised.pivot_table("normalised", "algorithm", "learning_rate")


def tune(folder):
    study, table = tomlkit.parse((folder / "tuning.toml").read_text()).unwrap(), folder / "tuning.csv"
    scores = pd.read_csv(table) if table.exists() else pd.DataFrame(columns=COLUMNS)
    done = set(zip(scores.algorithm, scores.task, scores.learning_rate, strict=True))
    parts = product(BASELINES, study["tasks"], study["tuning"]["spaces"]["core"]["learning_rate"])
    with ProcessPoolExecutor(loky.cpu_count()) as pool:
        for trained in pool.map(partial(train_part, study), [part for part in parts if part not in done]):
            scores = pd.concat([scores, trained]).sort_values(COLUMNS)
            scores.to_csv(table, index=False)
    found = merits(scores)
    print(found.round(3).assign(best=found.idxmax(axis=1)))


if __name__ == "__main__":
    tune(Path(sys.argv[1]))
