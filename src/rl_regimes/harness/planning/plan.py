"""Turns a study into cohorts, and refuses whatever is wrong with it before any training starts."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel

from rl_regimes.environments.episodes import require_installed
from rl_regimes.harness.cohort import Cohort, RunKey
from rl_regimes.harness.planning.devices import DeviceChoice, seeing_the_device
from rl_regimes.harness.planning.resolve import PlannedRegime, ResolvedStudy, changes_by_algorithm, resolve_study
from rl_regimes.harness.training.observations import in_format
from rl_regimes.plugins import Algorithm, Regime, Resources, TaskSpec, Training
from rl_regimes.plugins.registry import Catalog, Registry
from rl_regimes.plugins.tracebacks import explained
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.run import Provider
from rl_regimes.schemas.files.study import Study
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem, Problems

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    outline: ResolvedStudy
    cohorts: tuple[Cohort, ...]


def make_plan(study: Study, registry: Registry, device: DeviceChoice = "auto") -> Plan:
    problems = Problems()
    outline = resolve_study(study, registry, problems)
    settings = _settings(outline, _loadable(outline.algorithms, registry, problems), registry, problems)
    for family in dict.fromkeys(stage.regime.family for stage in outline.stages):
        with problems.gathered():
            require_installed(registry.families[family], "regime")
    problems.raise_any()
    cohorts: list[Cohort] = []
    with seeing_the_device(device) as call:
        for stage in outline.stages:
            for algorithm in outline.algorithms:
                resources_of = partial(call, _resources, algorithm)
                cohorts += _cohorts(
                    algorithm, settings[algorithm.name, stage.full.name], resources_of, stage, study, registry
                )
    return Plan(outline, tuple(cohorts))


def default_settings(algorithm: Algorithm, regime: Regime) -> BaseModel:
    """The algorithm's own for the regime, under those that the regime brings."""
    own = _asked(algorithm, "settings", regime, BaseModel)
    brought = {key: value for key, value in regime.settings_of(algorithm.name).items() if key in type(own).model_fields}
    return _changed(_finite(own, algorithm.name), brought, f"the settings of {regime.name}")


def providers_of(algorithm: str, regime: Regime, registry: Registry) -> dict[str, Provider]:
    parts: dict[str, tuple[Catalog[Any], str]] = {
        "algorithm": (registry.algorithms, algorithm),
        "family": (registry.families, regime.family),
        "regime": (registry.regimes, regime.name),
    }
    return {part: registry.origin(catalog, name) for part, (catalog, name) in parts.items() if name in catalog}


def _changed(settings: BaseModel, changes: Mapping[str, Any], where: str) -> BaseModel:
    """A setting goes by its field's name, whatever alias it has."""
    return parse(type(settings), {**settings.model_dump(mode="json", by_alias=False), **changes}, where, by_name=True)


def _finite(settings: BaseModel, algorithm: str) -> BaseModel:
    """A run's file is JSON, which has no infinity and no NaN."""
    for name, value in settings.model_dump(by_alias=False).items():
        if not _is_finite(value):
            cause = f"it is {value!r:.60}, and a run records only finite numbers."
            fix = "use a large number, or None for no limit, as its default and wherever it is set."
            raise InputError(Problem(f"setting {algorithm}.{name}", cause, fix))
    return settings


def _is_finite(value: object) -> bool:
    if isinstance(value, dict | list | tuple | set | frozenset):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def _asked(algorithm: Algorithm, method: str, argument: object, wanted: type[T]) -> T:
    """What a factory answers. It is a plugin's code, and may be wrong in any way."""
    try:
        if isinstance(answer := getattr(algorithm.load(), method)(argument), wanted):
            return answer
        cause = f"returned a {type(answer).__name__}, not a {wanted.__name__}"
    except InputError:
        raise
    except Exception as error:
        cause = f"failed: {explained(error)}"
    fix = "mend it, or the settings that it was given."
    raise InputError(Problem(f"algorithm {algorithm.name}", f"its factory's `{method}` {cause}.", fix))


def _resources(algorithm: Algorithm, training: Training) -> Resources:
    return _asked(algorithm, "resources", training, Resources)


def _loadable(algorithms: Sequence[Algorithm], registry: Registry, problems: Problems) -> list[Algorithm]:
    loadable = []
    for algorithm in algorithms:
        provider = registry.algorithms.providers[algorithm.name]
        where = f"algorithm {algorithm.name} ({provider})"
        if rival := registry.algorithms.rivals.get(algorithm.name):
            problems.add(Problem(where, f"the plugin {rival} has one of that name too.", "uninstall one of the two."))
        try:
            algorithm.load()
            loadable.append(algorithm)
        except Exception as error:
            fix = "install what it needs." if isinstance(error, ImportError) else "mend it."
            problems.add(Problem(where, f"it cannot be loaded: {explained(error)}.", fix))
    return loadable


def _settings(
    outline: ResolvedStudy, algorithms: Sequence[Algorithm], registry: Registry, problems: Problems
) -> dict[tuple[str, str], BaseModel]:
    """Each algorithm's settings in each regime, with the study's changes."""
    defaults = {
        (algorithm.name, stage.full.name): default_settings(algorithm, stage.full)
        for algorithm in algorithms
        for stage in outline.stages
    }
    fields = {name: list(type(settings).model_fields) for (name, _), settings in defaults.items()}
    changes = changes_by_algorithm(outline.study, fields, registry, problems)
    settings = {}
    for (name, regime), default in defaults.items():
        with problems.gathered():
            settings[name, regime] = _finite(_changed(default, changes[name], "setting"), name)
    return settings


def _cohorts(
    algorithm: Algorithm,
    settings: BaseModel,
    resources_of: Callable[[Training], Resources],
    stage: PlannedRegime,
    study: Study,
    registry: Registry,
) -> Iterator[Cohort]:
    """Cohorts follow from the study and the device alone, never from what is finished or from `--jobs`."""
    regime, suite, full = stage
    defaults, family = default_settings(algorithm, full), registry.families[full.family]
    providers = providers_of(algorithm.name, full, registry)
    changed = tuple(name for name, value in settings if value != getattr(defaults, name))
    specs = {task: family.spec(task, regime.conditions) for task in suite.tasks}
    for spec, tasks in _sharing_a_network(specs, algorithm.pads_actions).items():
        training = Training(spec, settings, steps=regime.budget_steps, schedule_steps=full.budget_steps)
        cohort = Cohort(algorithm, family, regime, training, changed, resources_of(training), providers, runs=())
        runs = [RunKey(regime.name, algorithm.name, task, seed) for seed in range(study.seeds) for task in tasks]
        runs.sort(key=lambda run: specs[run.task].actions)  # So that each cohort is padded as little as may be.
        if (seen := in_format(replace(cohort, runs=tuple(runs))).training) != training:
            cohort = replace(cohort, resources=resources_of(seen))
        yield from in_cohorts(cohort, runs, study.cohort_size)


def _sharing_a_network(specs: Mapping[str, TaskSpec], pads_actions: bool) -> dict[TaskSpec, list[str]]:
    """The tasks that may be in one cohort, under the spec of the one that has the most actions."""
    alike = grouped(specs, lambda task: replace(specs[task], actions=0) if pads_actions else specs[task])
    return {max(map(specs.__getitem__, tasks), key=lambda spec: spec.actions): tasks for tasks in alike.values()}


def in_cohorts(like: Cohort, runs: Sequence[RunKey], size: int | None = None) -> list[Cohort]:
    """As few as will hold the runs, and as even as may be: a small one would leave a device idle."""
    number = -(-len(runs) // (size or like.resources.max_cohort))
    edges = [-(-len(runs) * index // number) for index in range(number + 1)]
    return [replace(like, runs=tuple(runs[start:end])) for start, end in pairwise(edges)]
