"""The hooks by which a plugin registers things. The built-in algorithms, tasks and rules use the same hooks."""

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
"""The decorator that marks a plugin's function as a hook.

The function takes no arguments and returns a list of things to register. Its name says of which kind:
`regimes_algorithms`, `regimes_environments`, `regimes_regimes`, `regimes_suites`, `regimes_metrics`, `regimes_rules`
or `regimes_readers`.
"""


@hookspec
def regimes_algorithms() -> Iterable[Algorithm]:
    """Return algorithms that `run` can train."""
    return ()


@hookspec
def regimes_environments() -> Iterable[Family]:
    """Return families of tasks."""
    return ()


@hookspec
def regimes_regimes() -> Iterable[Regime]:
    """Return regimes: training budgets, each with its default conditions and suite."""
    return ()


@hookspec
def regimes_suites() -> Iterable[Suite]:
    """Return suites: named sets of tasks."""
    return ()


@hookspec
def regimes_metrics() -> Iterable[Metric]:
    """Return aggregate metrics for leaderboards and claims."""
    return ()


@hookspec
def regimes_rules() -> Iterable[Rule]:
    """Return rules for `check`. A plugin's rules are reported separately, and count only if a policy names them."""
    return ()


@hookspec
def regimes_readers() -> Iterable[Reader]:
    """Return file formats that `regimes import` can read."""
    return ()
