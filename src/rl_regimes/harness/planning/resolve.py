"""What a study asks for, with every name resolved. It loads no algorithm, so a plan is judged without JAX."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rl_regimes.environments.gymnasium_ids import GYMNASIUM
from rl_regimes.harness.planning.custom_regimes import regime_named, suite_to_run, task_problems, usual_conditions
from rl_regimes.plugins import Algorithm, Conditions, Family, Regime, Suite
from rl_regimes.plugins.registry import Registry
from rl_regimes.schemas.files.study import Study
from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.utils.errors import Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key

MAX_RUNS = 100_000


class PlannedRegime(NamedTuple):
    """One regime of a study."""

    regime: Regime
    """With the study's conditions, and cut short if it is a trial."""
    suite: Suite
    full: Regime
    """As it is registered, or as the study defines it."""


@dataclass(frozen=True)
class ResolvedStudy:
    study: Study
    """With algorithms by their ids."""
    algorithms: tuple[Algorithm, ...]
    stages: tuple[PlannedRegime, ...]


def resolve_study(study: Study, registry: Registry, problems: Problems) -> ResolvedStudy:
    """What is wrong is added to `problems`, and left out."""
    algorithms = _algorithms(study, registry, problems)
    regimes = _regimes(study, registry, problems)
    if study.suite and study.tasks:
        problems.add(Problem("suite", "both a suite and tasks are named.", "give one or the other."))
    for name in study.suites.keys() & registry.suites.keys():
        problems.add(Problem(f"suites.{name}", "that name is taken.", "give yours another."))
    proposes = study.proposes and registry.algorithm_spellings().get(spelling_key(study.proposes), study.proposes)
    names = tuple(algorithm.name for algorithm in algorithms)
    if proposes and proposes not in names:
        problems.add(unknown_name("proposes", "algorithm in this study", proposes, names))

    stages = []
    for full in regimes:
        regime = full.model_copy(update={"conditions": study.conditions.over(full.conditions)})
        if study.steps or study.eval_episodes:
            regime = regime.trial(study.steps, study.eval_episodes)
        stages.append(PlannedRegime(regime, _suite(regime, study, registry, problems), full))
    if (runs := study.seeds * len(algorithms) * sum(len(stage.suite.tasks) for stage in stages)) > MAX_RUNS:
        problems.add(Problem("seeds", f"{runs:,} runs are over the limit of {MAX_RUNS:,}.", "ask for fewer."))
    resolved = study.model_copy(update={"algorithms": names, "proposes": proposes})
    return ResolvedStudy(resolved, tuple(algorithms), tuple(stages))


def _algorithms(study: Study, registry: Registry, problems: Problems) -> list[Algorithm]:
    spellings, names = registry.algorithm_spellings(), list[str]()
    for name in study.algorithms:
        if spelling_key(name) == "core":
            names += CORE_ALGORITHMS
        elif known := spellings.get(spelling_key(name)):
            names.append(known)
        else:
            problems.add(unknown_name("algorithm", "algorithm", name, ["core", *registry.algorithms]))
    if not study.algorithms:
        problems.add(Problem("algorithm", "none is named.", 'name at least one, or "core" for all seven.'))
    return [registry.algorithms[name] for name in dict.fromkeys(names)]


def _regimes(study: Study, registry: Registry, problems: Problems) -> list[Regime]:
    if not study.regimes:
        problems.add(Problem("regime", "none is named.", f"add --regime with {listing(registry.regimes, 'or')}."))
    regimes = []
    for name in dict.fromkeys(study.regimes):
        with problems.gathered():
            regime = regime_named(name, study, registry)
            family = registry.families.find(regime.family, f"regime {name}")
            regimes.append(regime)
            faults = list(_impossible_conditions(study.conditions, regime.conditions, family, "conditions"))
            if own := study.own_regimes.get(name):
                usual = Conditions(eval_episodes=own.conditions.eval_episodes).over(
                    usual_conditions(family.name, registry)
                )
                faults += _impossible_conditions(own.conditions, usual, family, f"regimes.{name}.conditions")
            for problem in faults:
                problems.add(problem)
    return regimes


def _impossible_conditions(
    conditions: Conditions, usual: Conditions, family: Family, section: str
) -> Iterator[Problem]:
    """A run records its conditions as facts, so it must not be given one that it cannot obey."""
    for name, value in conditions.stated().items():
        where = f"{section}.{name}"
        if value == getattr(usual, name) or name in (*family.conditions, "eval_epsilon"):
            continue
        if name == "eval_episodes":
            yield Problem(where, "another number of episodes makes a trial.", "move it out of [conditions].")
        elif name != "score_kind":
            yield Problem(where, f"{family.name} tasks have no such condition.", "remove it.")
        elif value == "training":
            yield Problem(where, "the harness scores evaluations only.", 'use "final" or "best_checkpoint".')


def _suite(regime: Regime, study: Study, registry: Registry, problems: Problems) -> Suite:
    with problems.gathered():
        suite = suite_to_run(regime, study, registry)
        if suite.name in study.suites or regime.family == GYMNASIUM.name:
            for problem in task_problems(suite, registry.families[regime.family], regime.conditions):
                problems.add(problem)
        return suite
    return Suite(name=regime.suite, family=regime.family, tasks=())  # Its settings can still be checked.


def changes_by_algorithm(
    study: Study, fields: Mapping[str, Collection[str]], registry: Registry, problems: Problems
) -> dict[str, dict[str, Any]]:
    """The study's settings, each given to the algorithms whose `fields` have it."""
    changes: dict[str, dict[str, Any]] = {name: {} for name in fields}
    for problem in _unfit_regime_settings(study, fields, registry):
        problems.add(problem)
    # An algorithm's own setting comes last, and so wins.
    for key, value in sorted(study.settings.items(), key=lambda item: "." in item[0]):
        owner, _, field = key.rpartition(".")
        owner = registry.algorithm_spellings().get(spelling_key(owner), owner)
        valid = fields.get(owner, []) if owner else [each for names in fields.values() for each in names]
        if field in valid:
            for name in [owner] if owner else [name for name in fields if field in fields[name]]:
                changes[name][field] = value
        elif field in Conditions.model_fields:
            fix = "set it with --condition, or under [conditions] in a study file: it holds for every algorithm."
            problems.add(Problem(f"setting {key}", "this is a condition of the regime.", fix))
        elif valid:
            problems.add(unknown_name(f"setting {key}", "setting", field, valid))
        elif fields:
            problems.add(unknown_name(f"setting {key}", "algorithm in this study", owner, fields))
    return changes


def _unfit_regime_settings(
    study: Study, fields: Mapping[str, Collection[str]], registry: Registry
) -> Iterator[Problem]:
    """A regime's settings make no variant, so they may not single an algorithm out."""
    installed = (each.setting_names or () for each in registry.algorithms.values())
    valid = [name for names in (*fields.values(), *installed) for name in names]
    for regime, section in study.own_regimes.items():
        for key in (key for key in section.settings if key not in valid):
            where = f"regimes.{regime}.settings.{key}"
            if spelling_key(key.partition(".")[0]) in registry.algorithm_spellings():
                fix = "drop the algorithm's name, or move it under [settings], where it makes a variant."
                yield Problem(where, "a regime's settings hold for every algorithm that has them.", fix)
            elif key in Conditions.model_fields:
                yield Problem(where, "this is a condition.", "move it to the regime's conditions.")
            else:
                yield unknown_name(where, "setting", key, valid)
