"""The capacity of each algorithm's standard network in one regime, held as a table so that it can be pickled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeVar

from rl_regimes.plugins import Capacity, Conditions, Regime
from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.schemas.files.manifest import is_at_least
from rl_regimes.schemas.submission import largest_capacity
from rl_regimes.utils.deferred import Deferred

Value = TypeVar("Value")


class _Table(NamedTuple):
    """An error stands in place of a value that could not be computed, and is raised only if that value is asked for."""

    actions: Mapping[str, int | Exception]
    """The number of actions of each task of the regime's family."""
    capacities: Mapping[str, Mapping[str, Capacity | Exception]]
    """By algorithm, then by task."""


@dataclass(frozen=True)
class StandardCapacities:
    """The callable behind `RegimeRuns.standard_capacity`."""

    table: Deferred[_Table]

    def __call__(self, algorithm: str, tasks: Iterable[str]) -> Capacity | None:
        actions, capacities = self.table()
        if algorithm not in capacities:
            return None
        known = [task for task in tasks if task in actions]
        known.sort(key=lambda task: -_unless_failed(actions[task]))  # This decides between networks of one size.
        return largest_capacity(_unless_failed(capacities[algorithm][task]) for task in known)


def standard_capacities(regime: Regime | None, conditions: Conditions, definitions: Definitions) -> StandardCapacities:
    """Return the regime's capacities. The table is filled on first use, since a plugin's tasks may be slow to make."""
    return StandardCapacities(Deferred(cache(partial(_table, regime, conditions, definitions))))


def _table(regime: Regime | None, conditions: Conditions, definitions: Definitions) -> _Table:
    family = definitions.registry.families.get(regime.family) if regime else None
    if not (regime and family) or definitions.registry.is_declared(family.name):
        return _Table({}, {})
    # From protocol 2.0 a verdict is the same without a plugin, so a plugin's tasks have no standard network.
    if is_at_least(definitions.manifest.protocol, "2.0") and not definitions.registry.families.is_built_in(family.name):
        return _Table({}, {})
    actions: dict[str, int | Exception] = {}
    algorithms = definitions.registry.algorithms
    formulas = {name: each.standard_capacity for name, each in algorithms.items() if each.standard_capacity}
    capacities: dict[str, dict[str, Capacity | Exception]] = {name: {} for name in formulas}
    for task in family.tasks:
        try:
            spec = family.spec(task, conditions.over(regime.conditions))
        except Exception as error:
            actions[task] = error
            continue
        actions[task] = spec.actions
        for name, formula in formulas.items():
            try:
                capacities[name][task] = formula(regime, spec)
            except Exception as error:
                capacities[name][task] = error
    return _Table(actions, capacities)


def _unless_failed(value: Value | Exception) -> Value:
    if isinstance(value, Exception):
        raise value
    return value
