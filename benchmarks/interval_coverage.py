"""How often the 95% intervals hold the true value, and how often a claim between equals is called supported.

The runs are simulated, and every draw is seeded. Run it with `make coverage`.
"""

import numpy as np
from tabulate import tabulate

from rl_regimes.analysis.stats import bootstrap
from rl_regimes.analysis.stats.metrics import METRICS
from rl_regimes.schemas.definitions.metric import Scores

EXPERIMENTS = 2_000
RESAMPLES = 2_000
RUNS = (3, 5, 10)


def few_tasks(generator, runs):
    """Two tasks with normal noise, as in the control suite."""
    return generator.normal([[0.5], [0.7]], 0.2, (2, runs))


def many_tasks(generator, runs):
    """26 tasks whose typical scores span 0.02 to 3, with skewed noise, as on Atari."""
    return np.geomspace(0.02, 3, 26)[:, None] * generator.lognormal(0, 0.5, (26, runs))


def as_scores(matrix):
    return Scores(matrix.ravel(), np.full(len(matrix), matrix.shape[1]))


def simulate(world, runs):
    generator = np.random.default_rng(0)
    population = as_scores(world(generator, 500_000))
    truth = np.array([metric.compute(population) for metric in METRICS])
    covered, supported, previous = [], [], None
    for experiment in range(EXPERIMENTS):
        scores = as_scores(world(generator, runs))
        draws = np.array(list(bootstrap.draws(scores, METRICS, seed=experiment, resamples=RESAMPLES).values()))
        low, high = np.percentile(draws, [2.5, 97.5], axis=1)
        covered.append((low <= truth) & (truth <= high))
        if previous is not None:
            supported.append(np.percentile(draws - previous, 2.5, axis=1) > 0)
        previous = draws
    return np.mean(covered, axis=0), np.mean(supported, axis=0)


if __name__ == "__main__":
    results = {(world.__name__, runs): simulate(world, runs) for world in (few_tasks, many_tasks) for runs in RUNS}
    for column, title in enumerate(["Coverage (nominally 95%)", "Supported, between equals (nominally 2.5%)"]):
        rows = [[*key, *found[column]] for key, found in results.items()]
        print(title, tabulate(rows, ["tasks", "runs", *(each.name for each in METRICS)], floatfmt=".1%"), "", sep="\n")
