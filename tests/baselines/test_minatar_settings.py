"""The baselines' defaults on MinAtar are the published ones, or at 100,000 steps the best of the recorded search."""

import csv
import statistics
from itertools import product

import pytest
from builders import CORE, MINATAR_SCALES
from manual import ROOT

from rl_regimes.harness.planning.plan import default_settings
from rl_regimes.plugins.minatar_plugin import with_version_1

RATES = (1e-4, 3e-4, 1e-3)


def settings_of(name, regime, registry):
    return default_settings(registry.algorithms[name], registry.regimes[regime])


def merits(name):
    """The mean normalised score of each rate, which must have been tried once on each game."""
    with (ROOT / "baselines/minatar/tuning.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["algorithm"] == name]
    assert sorted((float(row["learning_rate"]), row["task"]) for row in rows) == list(product(RATES, MINATAR_SCALES))
    scores = {(float(row["learning_rate"]), row["task"]): float(row["score"]) for row in rows}
    return {
        rate: statistics.mean((scores[rate, task] - low) / (high - low) for task, (low, high) in MINATAR_SCALES.items())
        for rate in RATES
    }


@pytest.mark.parametrize("regime", ["minatar-1m", "minatar-5m"])
@pytest.mark.parametrize("name", CORE)
def test_the_larger_budgets_have_the_settings_of_revisiting_rainbow(registry, name, regime):
    found = settings_of(name, regime, registry)
    assert (found.n_step, found.update_every_steps, found.target_sync_updates * 4) == (1, 4, 1_000)
    assert (found.learning_starts_steps, found.replay_capacity_steps) == (1_000, 100_000)
    assert (found.optimizer, found.optimizer_epsilon) == ("adam", 3.125e-4)
    # C51's rate is a listed departure: it is that of Bellemare et al. 2017.
    assert found.learning_rate == (1e-4 if name in ("qr-dqn", "iqn") else 2.5e-4)


@pytest.mark.parametrize("name", CORE)
def test_the_smallest_budget_has_the_best_rate_of_the_search_and_the_page_gives_every_rates_score(registry, name):
    found = merits(name)
    best = max(found, key=found.get)
    assert settings_of(name, "minatar-100k", registry).learning_rate == best
    cells = (f"**{merit:.3f}**" if rate == best else f"{merit:.3f}" for rate, merit in found.items())
    assert f"| `{name}` | {' | '.join(cells)} |" in (ROOT / "baselines/README.md").read_text()


@pytest.mark.parametrize("name", CORE)
def test_a_folder_of_the_plugins_keeps_its_rate(registry, name):
    assert settings_of(name, "minatar-100k", with_version_1(registry)).learning_rate == 5e-4
