"""The hooks. Each only registers things, and the built-ins use them too."""

from collections.abc import Iterable

import pluggy

from rl_regimes.plugins.agent import Algorithm
from rl_regimes.plugins.environment import Family
from rl_regimes.plugins.reader import Reader
from rl_regimes.plugins.rules import Rule
from rl_regimes.schemas.definitions.metric import Metric
from rl_regimes.schemas.definitions.regime import Regime, Suite

ENTRY_POINT_GROUP = "rl_regimes"

hookspec = pluggy.HookspecMarker(ENTRY_POINT_GROUP)
hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)


@hookspec
def regimes_algorithms() -> Iterable[Algorithm]:
    """Algorithms that `run` can train."""
    return ()


@hookspec
def regimes_environments() -> Iterable[Family]:
    """Families of tasks."""
    return ()


@hookspec
def regimes_regimes() -> Iterable[Regime]:
    """Training budgets, each with its default conditions and suite."""
    return ()


@hookspec
def regimes_suites() -> Iterable[Suite]:
    """Named sets of tasks."""
    return ()


@hookspec
def regimes_metrics() -> Iterable[Metric]:
    """Aggregates for leaderboards and claims."""
    return ()


@hookspec
def regimes_rules() -> Iterable[Rule]:
    """Rules for `check`. A plugin's are reported apart and never change the verdict."""
    return ()


@hookspec
def regimes_readers() -> Iterable[Reader]:
    """Formats that `import` can read."""
    return ()
