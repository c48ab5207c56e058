"""The regimes and suites that a study file defines for itself."""

from collections.abc import Iterator
from dataclasses import replace

from rl_regimes.environments.gymnasium_ids import GYMNASIUM
from rl_regimes.environments.smoke_test import check_playable, reference_score_hint
from rl_regimes.plugins import Conditions, Family, Regime, Suite
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.schemas.files.manifest import Manifest
from rl_regimes.schemas.files.study import Study
from rl_regimes.schemas.submission import UNSTATED_REGIME
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key

CURVE_POINTS = 5
PLAIN_CONDITIONS = Conditions(score_kind="final", sticky_action_probability=0.0, eval_epsilon=0.0, eval_episodes=20)


def definitions_of(study: Study, registry: Registry) -> Definitions:
    return Definitions(Manifest(protocol=study.protocol, suites=study.suites), registry, "the study")


def default_conditions(family: str, registry: Registry) -> Conditions:
    """Return the conditions of the family's first regime, or plain ones if the family has no regime."""
    regimes = (regime for regime in registry.regimes.values() if regime.family == family)
    return next((regime.conditions.over(PLAIN_CONDITIONS) for regime in regimes), PLAIN_CONDITIONS)


def regime_named(name: str, study: Study, registry: Registry) -> Regime:
    """Return the regime that the study defines under this name, or else the registered one."""
    where, own = f"regimes.{name}", study.own_regimes.get(name)
    if own is None:
        if name in registry.regimes:
            return registry.regimes[name]
        unknown = unknown_name("regime", "regime", name, [*study.own_regimes, *registry.regimes])
        if isinstance(study.regimes, dict):
            fix = f"{unknown.fix} A regime of your own needs family, budget_steps and suite."
            unknown = replace(unknown, fix=fix)
        raise InputError(unknown)
    others = [*registry.regimes, UNSTATED_REGIME, *study.own_regimes.keys() - {name}]
    if taken := [other for other in others if spelling_key(other) == spelling_key(name)]:
        fix = "give the study's regime another name. To run a known regime, leave its section empty."
        raise InputError(Problem(where, f"the name {taken[0]} is taken.", fix))
    if not (own.family and own.budget_steps and own.suite):
        missing = listing(key for key in ("family", "budget_steps", "suite") if not getattr(own, key))
        raise InputError(Problem(where, f"the regime is defined without {missing}.", f"add {missing} to its section."))
    return Regime(
        name=name,
        family=registry.families.find(own.family, f"{where}.family").name,
        budget_steps=own.budget_steps,
        suite=own.suite,
        conditions=own.conditions.over(default_conditions(own.family, registry)),
        curve_every_steps=own.curve_every_steps or -(-own.budget_steps // CURVE_POINTS),
        curve_episodes=own.curve_episodes,
        settings=own.settings,
    )


def suite_to_run(regime: Regime, study: Study, registry: Registry) -> Suite:
    """Return the suite of the study's `tasks`, or else its `suite`, or else the regime's default suite."""
    definitions, name = definitions_of(study, registry), study.suite or regime.suite
    if not study.tasks:
        return definitions.suite(name, regime.family, "suite" if study.suite else f"regimes.{regime.name}.suite")
    suite = definitions.suite_of_tasks(regime.family, study.tasks)
    own = definitions.suite(name, regime.family, "suite").reference if name in study.suites else None
    if own and own.scores.keys() & set(suite.tasks):
        suite = Suite.of_tasks(suite.family, suite.tasks, own)
    if suite.name in registry.suites:
        return suite
    return suite.model_copy(update=study.model_dump(include={"chosen_by", "chosen_by_scores"}))


def task_problems(suite: Suite, family: Family, conditions: Conditions) -> Iterator[Problem]:
    """Yield a problem for each task of a study's own suite that cannot be played, or has no scores to normalise by."""
    where, with_reference = (
        f"suites.{suite.name}",
        {*family.reference.scores, *(suite.reference or family.reference).scores},
    )
    for task in suite.tasks:
        problems, hint = Problems(), ""
        if family.name == GYMNASIUM.name:
            with problems.gathered():
                check_playable(task, conditions, where)
            hint = "" if problems or task in with_reference else f" {reference_score_hint(task, conditions)}"
        elif task not in family.tasks:
            problems.add(unknown_name(where, f"{family.name} task", task, family.tasks))
        if not problems and task not in with_reference:
            fix = f'add "{task}" = {{ random = ..., reference = ... }} under [{where}.reference_scores].{hint}'
            problems.add(Problem(where, f"{task} has no reference scores.", fix))
        yield from problems.error().problems
