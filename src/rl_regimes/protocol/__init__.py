"""The standard itself: its regimes, suites and rules, which are registered through the same hooks as a plugin's."""

from rl_regimes.plugins import Regime, Rule, Suite, hookimpl
from rl_regimes.protocol.regimes import REGIMES
from rl_regimes.protocol.rules import RULES
from rl_regimes.protocol.suites import SUITES


@hookimpl
def regimes_regimes() -> list[Regime]:
    return REGIMES


@hookimpl
def regimes_suites() -> list[Suite]:
    return SUITES


@hookimpl
def regimes_rules() -> list[Rule]:
    return RULES
