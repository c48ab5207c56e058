"""Looks up an algorithm's parent, value representation and changed settings.

Plugins are never consulted, because a verdict must not depend on which plugins are installed.
"""

from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.references.bundled import bundled_entries
from rl_regimes.schemas.definitions.capacity import Capacity, Representation
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.text import spelling_key

_CORE_REPRESENTATIONS: dict[str, Representation] = {
    "c51": "categorical",
    "qr-dqn": "quantile",
    "iqn": "implicit_quantile",
}


def parent_of(algorithm: str, submission: Submission, registry: Registry) -> str | None:
    """Return the name of the algorithm that `algorithm` builds on: "none" if it has none, or None if not stated."""
    stated = submission.entry(algorithm).builds_on
    return stated or (registry.algorithms[algorithm].builds_on if registry.algorithms.is_built_in(algorithm) else None)


def representation_of(algorithm: str, submission: Submission, benchmark: RegimeRuns) -> Representation | None:
    """Return the measured or declared representation, or else that of the baseline or bundled result of this name."""
    if found := (submission.capacity(algorithm, benchmark) or Capacity()).representation:
        return found
    if algorithm in CORE_ALGORITHMS:
        return _CORE_REPRESENTATIONS.get(algorithm, "scalar")
    published = (entry.capacity for name, entry in bundled_entries() if spelling_key(name) == spelling_key(algorithm))
    return next((capacity.representation for capacity in published if isinstance(capacity, Capacity)), None)


def baselines_of(proposed: str, submission: Submission, benchmark: RegimeRuns, registry: Registry) -> list[str]:
    """Return the core baselines, and the parent of `proposed`, that have scores on the suite in this regime."""
    names = dict.fromkeys([*CORE_ALGORITHMS, parent_of(proposed, submission, registry)])
    return [name for name in names if name and name != proposed and benchmark.suite_tasks_of(name)]


def changed_settings(algorithm: str, benchmark: RegimeRuns) -> list[str]:
    """Return the settings that differ from the algorithm's defaults in this regime, each as "name = value"."""
    results = benchmark.results_of(algorithm)
    runs = [result.run for result in results if result.run]
    changed = {f"{name} = {run.settings.get(name)}" for run in runs for name in run.changed_settings}
    return sorted(changed.union(*(result.planned_settings for result in results)))
