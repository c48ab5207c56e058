"""The standard's rules. A rule's id is permanent and is never reused, and its docstring is its documentation page."""

from rl_regimes.plugins import Rule
from rl_regimes.protocol.rules import (
    capacity,
    comparators,
    core,
    gains,
    integrity,
    measured,
    parity,
    rankings,
    references,
    task_sets,
)
from rl_regimes.schemas.results.report import PRINCIPLES

_MODULES = (rankings, gains, comparators, core, parity, references, capacity, task_sets, integrity, measured)

RULES = sorted(
    (value for module in _MODULES for value in vars(module).values() if isinstance(value, Rule)),
    key=lambda rule: (list(PRINCIPLES).index(rule.principle), rule.name),
)
