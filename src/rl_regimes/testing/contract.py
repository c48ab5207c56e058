"""Plans a short training of an algorithm as `run` would, and tests each clause of the contract on it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rl_regimes.api.registration import registry
from rl_regimes.harness.cohort import Cohort
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training.failures import fault_of
from rl_regimes.harness.training.observations import with_observation_format
from rl_regimes.plugins import Algorithm, Conditions, OwnLoop
from rl_regimes.plugins.loading import with_algorithms
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.testing.agents import AgentClauses
from rl_regimes.testing.clauses import ClauseFailedError, InapplicableError, UnreachedError
from rl_regimes.testing.loops import LoopClauses
from rl_regimes.testing.recorded_training import FaultError
from rl_regimes.testing.report import Clause, ContractReport
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import listing, spelling_key

MOST_STEPS = 2_000
"""The longest wait for a policy to change. An `OwnLoop` cannot be stopped early, so it takes all of these steps."""
EPISODE_STEPS = 100
"""The limit on an episode's length, so that evaluations are short and training includes the end of an episode."""
EPISODES = 3


def check_contract(
    algorithm: str | Algorithm, *, regime: str, task: str | None, steps: int | None, settings: Mapping[str, Any]
) -> ContractReport:
    cohort = _cohort(algorithm, regime, task, steps, settings)
    own_loop = isinstance(cohort.algorithm.load(), OwnLoop)
    contract = LoopClauses(cohort) if own_loop else AgentClauses(cohort, stop_early=steps is None)
    first, *rest = contract.in_order()
    clauses = [_test_clause(first)]
    clauses += map(_test_clause if clauses[0].status == "pass" else _unreached, rest)
    return ContractReport(
        algorithm=cohort.algorithm.name,
        provider=str(cohort.providers["algorithm"]),
        regime=regime,
        task=cohort.runs[0].task,
        steps=contract.steps,
        passed=all(clause.status != "fail" for clause in clauses),
        clauses=tuple(clauses),
    )


def _test_clause(clause: Callable[[], str]) -> Clause:
    name = clause.__name__
    try:
        return Clause(name=name, status="pass", message=clause())
    except InapplicableError as error:
        return Clause(name=name, status="not_applicable", message=str(error))
    except UnreachedError as error:
        return Clause(name=name, status="not_reached", message=str(error))
    except ClauseFailedError as error:
        return Clause(name=name, status="fail", message=error.message, fix=error.fix)
    except InputError as error:
        return Clause(name=name, status="fail", message=f"The algorithm failed: {error.problems[0].cause}")
    except (Exception, SystemExit) as error:
        fault = error.fault if isinstance(error, FaultError) else fault_of(error)
        traceback = fault.traceback if fault.has_traceback else None
        return Clause(name=name, status="fail", message=f"The algorithm failed: {fault.cause}.", traceback=traceback)


def _unreached(clause: Callable[[], str]) -> Clause:
    return Clause(
        name=clause.__name__, status="not_reached", message="This clause cannot be tested until `actions` passes."
    )


def _cohort(
    algorithm: str | Algorithm, regime: str, task: str | None, steps: int | None, settings: Mapping[str, Any]
) -> Cohort:
    known = registry() if isinstance(algorithm, str) else with_algorithms(registry(), [algorithm])
    name = algorithm if isinstance(algorithm, str) else algorithm.name
    if spelling_key(name) == "core":
        cause = f"{name!r} stands for all of the core baselines, but only one algorithm can be checked at a time."
        raise InputError(Problem(f"algorithm {name}", cause, f"name one of {listing(CORE_ALGORITHMS, 'or')}."))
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
    cohort = with_observation_format(make_plan(read_study(None, arguments), known).cohorts[0])
    if "max_episode_frames" not in cohort.family.conditions:
        return cohort
    short = Conditions(max_episode_frames=EPISODE_STEPS * cohort.family.frames_per_step).over(cohort.regime.conditions)
    return replace(cohort, regime=cohort.regime.model_copy(update={"conditions": short}))
