"""Chooses each baseline's learning rate for a pack. All seven get the same trials, on seeds that the pack never uses.

Name the pack's folder, as in `python baselines/tune.py baselines/minatar`. Each trial's scores are added to that
folder's tuning.csv as it ends, so the same command goes on after a stop. A rate's merit is its mean normalised score
over all of its regimes, tasks and seeds.
"""

import csv
import sys
from concurrent.futures import as_completed
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import loky

from rl_regimes.api.registration import registry
from rl_regimes.harness.launch.workers import WORKER_ENVIRONMENT
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.readers.study import read_study
from rl_regimes.utils.collections import grouped

COLUMNS = ("algorithm", "learning_rate", "regime", "task", "seed", "score")


class Search(NamedTuple):
    regimes: list[str]
    learning_rates: tuple[float, ...]
    seeds: tuple[int, ...]


SEARCHES = {
    "control": Search(["control-low", "control-high"], (3e-4, 1e-3, 3e-3), seeds=(100, 101, 102)),
    "minatar": Search(["minatar-100k"], (1e-4, 3e-4, 1e-3), seeds=(100,)),
}


def trials(search):
    """Return a cohort of the search's seeds for each task, rate, regime and algorithm, by its first four columns."""
    found = {}
    for rate in search.learning_rates:
        grid = {"regimes": search.regimes, "seeds": 1, "cohort_size": 1, "settings": {"learning_rate": rate}}
        for cohort in make_plan(read_study(None, grid), registry()).cohorts:
            (run,) = cohort.runs
            runs = tuple(run._replace(seed=seed) for seed in search.seeds)
            found[run.algorithm, str(rate), run.regime, run.task] = replace(cohort, runs=runs)
    return dict(sorted(found.items(), key=lambda trial: trial[0][3]))


def train(key, cohort):
    runs = Trainer(cohort).start().finish()
    assert len(runs) == len(cohort.runs), f"a run of {key} diverged"
    return [(*key, run.seed, run.evaluations[-1].score) for run in runs]


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def merits(rows):
    """Return each algorithm's mean normalised score at each rate."""

    def normalised(row):
        scale = registry().families[registry().regimes[row["regime"]].family].reference.scores[row["task"]]
        return (float(row["score"]) - scale.random) / (scale.reference - scale.random)

    return {
        algorithm: {
            float(rate): fmean(map(normalised, scores))
            for rate, scores in grouped(own, lambda row: row["learning_rate"]).items()
        }
        for algorithm, own in grouped(rows, lambda row: row["algorithm"]).items()
    }


def tune(folder):
    if not (path := folder / "tuning.csv").exists():
        path.write_text(",".join(COLUMNS) + "\n")
    done = {tuple(row[name] for name in COLUMNS[:4]) for row in read_rows(path)}
    left = {key: cohort for key, cohort in trials(SEARCHES[folder.name]).items() if key not in done}
    with loky.ProcessPoolExecutor(env=WORKER_ENVIRONMENT) as workers:
        for finished in as_completed([workers.submit(train, *trial) for trial in left.items()]):
            with path.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(finished.result())
    for algorithm, merit in merits(read_rows(path)).items():
        shown = {rate: round(value, 3) for rate, value in sorted(merit.items())}
        print(f"{algorithm}.learning_rate = {max(merit, key=merit.get)}  # {shown}")


if __name__ == "__main__":
    tune(Path(sys.argv[1]).resolve())
