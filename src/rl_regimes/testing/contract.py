"""Plans a short trial of an algorithm as `run` would, and judges it by each clause."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rl_regimes.api.registration import registry
from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training.failures import fault_of
from rl_regimes.harness.training.observations import in_format
from rl_regimes.plugins import Algorithm, Conditions, OwnLoop
from rl_regimes.plugins.loading import with_algorithms
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.testing.agents import AgentClauses
from rl_regimes.testing.clauses import BreachError, InapplicableError, UnreachedError
from rl_regimes.testing.loops import LoopClauses
from rl_regimes.testing.recorded_training import FaultError
from rl_regimes.testing.report import Clause, ContractReport
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import listing, spelling_key

MOST_STEPS = 2_000
"""How long to wait for a policy to change. A loop of its own cannot be cut short, and takes them all."""
EPISODE_STEPS = 100
"""Episodes are cut here, so that evaluations are short and training meets an episode's end."""
EPISODES = 3


def examine(
    algorithm: str | Algorithm, *, regime: str, task: str | None, steps: int | None, settings: Mapping[str, Any]
) -> ContractReport:
    cohort = _cohort(algorithm, regime, task, steps, settings)
    own_loop = isinstance(cohort.algorithm.load(), OwnLoop)
    contract = LoopClauses(cohort) if own_loop else AgentClauses(cohort, stop_early=steps is None)
    first, *rest = contract.in_order()
    clauses = [_judged(first)]
    clauses += map(_judged if clauses[0].status == "pass" else _unreached, rest)
    return ContractReport(
        algorithm=cohort.algorithm.name,
        provider=str(cohort.providers["algorithm"]),
        regime=regime,
        task=cohort.runs[0].task,
        steps=contract.steps,
        passed=all(each.status != "fail" for each in clauses),
        clauses=tuple(clauses),
    )


def _judged(clause: Callable[[], str]) -> Clause:
    name = clause.__name__
    try:
        return Clause(name=name, status="pass", message=clause())
    except InapplicableError as error:
        return Clause(name=name, status="not_applicable", message=str(error))
    except UnreachedError as error:
        return Clause(name=name, status="not_reached", message=str(error))
    except BreachError as error:
        return Clause(name=name, status="fail", message=error.message, fix=error.fix)
    except InputError as error:
        return Clause(name=name, status="fail", message=f"It failed: {error.problems[0].cause}")
    except (Exception, SystemExit) as error:
        fault = error.fault if isinstance(error, FaultError) else fault_of(error)
        traceback = fault.traceback if fault.has_traceback else None
        return Clause(name=name, status="fail", message=f"It failed: {fault.cause}.", traceback=traceback)


def _unreached(clause: Callable[[], str]) -> Clause:
    return Clause(name=clause.__name__, status="not_reached", message="This cannot be judged until it trains.")


def _cohort(
    algorithm: str | Algorithm, regime: str, task: str | None, steps: int | None, settings: Mapping[str, Any]
) -> Cohort:
    known = registry() if isinstance(algorithm, str) else with_algorithms(registry(), [algorithm])
    name = algorithm if isinstance(algorithm, str) else algorithm.name
    if spelling_key(name) == "core":
        raise InputError(Problem(f"algorithm {name}", "it names several.", f"check {listing(CORE_ALGORITHMS, 'or')}."))
    full = known.regimes.find(regime, "regime")
    arguments = {
        "algorithms": [name],
        "regimes": [regime],
        "tasks": [task or known.choose_suite(full.family, full.suite).tasks[0]],
        "seeds": 2,
        "steps": min(full.budget_steps, MOST_STEPS) if steps is None else steps,
        "eval_episodes": EPISODES,
        "settings": dict(settings),
    }
    cohort = in_format(make_plan(read_study(None, arguments), known).cohorts[0])
    if "max_episode_frames" not in cohort.family.conditions:
        return cohort
    short = Conditions(max_episode_frames=EPISODE_STEPS * cohort.family.frames_per_step).over(cohort.regime.conditions)
    return replace(cohort, regime=cohort.regime.model_copy(update={"conditions": short}))
