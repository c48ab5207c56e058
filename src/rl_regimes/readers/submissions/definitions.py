"""Resolves the names in a submission, first by the manifest's own definitions and then by the registry's."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from rl_regimes.plugins import Conditions, ReferenceTable, Regime, Suite
from rl_regimes.plugins.minatar_plugin import as_defined_in
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.submissions.task_names import family_of, unknown_task
from rl_regimes.schemas.definitions.families import DECLARED_FAMILIES, UNKNOWN_FAMILY, Requirements
from rl_regimes.schemas.definitions.regime import NO_TABLE
from rl_regimes.schemas.files.manifest import Manifest, RegimeEntry
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import listing, spelling_key


class Definitions:
    def __init__(self, manifest: Manifest, registry: Registry, where: str) -> None:
        self.manifest, self.registry, self.where = manifest, _in_own_terms(manifest, registry), where
        self._algorithms = registry.algorithm_spellings()
        self._own_tasks = {task for suite in manifest.suites.values() for task in suite.tasks}
        self._scaled_tasks = {task for suite in manifest.suites.values() for task in suite.reference_scores}
        self._unknown_tasks: dict[str, str] = {}
        # Every row of a table looks up the same few names.
        self.algorithm, self.regime = cache(self._algorithm), cache(self._regime)

    def _algorithm(self, name: str) -> str:
        """Return a registered algorithm's id. Any other algorithm keeps the first spelling that was seen."""
        return self._algorithms.setdefault(spelling_key(name), name)

    def regime_name(self, name: str, where: str) -> str:
        known = {spelling_key(regime): regime for regime in (*self.registry.regimes, *self.manifest.regimes)}
        if spelling_key(name) not in known:
            raise InputError(unknown_name(where, "regime", name, known.values()))
        return name if name in self.manifest.regimes else known[spelling_key(name)]

    def entry(self, regime: str) -> RegimeEntry:
        return self.manifest.regimes.get(regime) or RegimeEntry()

    def _regime(self, name: str) -> Regime:
        where, entry, regimes = f"{self.where}: regimes.{name}", self.entry(name), self.registry.regimes
        defined = entry.family or entry.budget_steps or entry.trial_of or entry.based_on or entry.settings
        if name in regimes and not defined:
            return regimes[name]
        if regimes.is_built_in(name):
            fix = "remove family, budget_steps, trial_of, based_on and settings, or give your regime another name."
            raise InputError(Problem(where, f"{name} is a built-in regime, so it cannot be defined again.", fix))
        if not defined:
            unknown = unknown_name(where, "regime", name, regimes)
            fix = f"{unknown.fix} A regime of your own needs family, budget_steps and suite."
            raise InputError(replace(unknown, fix=fix))
        if not (entry.family and entry.budget_steps and entry.suite):
            missing = listing(key for key in ("family", "budget_steps", "suite") if not getattr(entry, key))
            cause = "this custom regime is only partly defined: it needs family, budget_steps and suite."
            raise InputError(Problem(where, cause, f"add {missing} to this section."))
        # A family need not be installed if the manifest gives its reference scores.
        if not self._scaled_tasks and entry.family not in self.registry.families:
            unknown = unknown_name(f"{where}.family", "family", entry.family, self.registry.families)
            fix = f"{unknown.fix} A family of your own needs reference_scores in its suite's section."
            raise InputError(replace(unknown, fix=fix))
        if not self._scaled_tasks:
            self.registry.families.find(entry.family, f"{where}.family")
        try:
            json.dumps(entry.settings, allow_nan=False)
        except ValueError:
            raise InputError(Problem(f"{where}.settings", "a setting is inf or nan.", "use a finite number.")) from None
        base = regimes.get(entry.based_on or entry.trial_of or "")
        return Regime(
            name=name,
            version=base.version if base else 1,
            family=entry.family,
            budget_steps=entry.budget_steps,
            suite=entry.suite,
            conditions=base.conditions if base else Conditions(),
            trial_of=entry.trial_of,
            settings=entry.settings,
            based_on=entry.based_on,
        )

    def task(self, name: str, family: str, where: str) -> str:
        known = self.registry.families.get(family)
        if found := known and known.task(name):
            return found
        if family == UNKNOWN_FAMILY and not known:  # Such a task keeps the first spelling that was seen.
            return self._unknown_tasks.setdefault(spelling_key(name), name)
        listed = known.tasks if known else ()  # If the family lists no tasks, the manifest's suites define them.
        if name in (self._scaled_tasks if listed else self._own_tasks):
            return name
        if not (listed or self._own_tasks):
            fix = "list the task in the manifest under [suites.NAME], with its reference_scores."
            raise InputError(Problem(where, f"the {family} task {name!r} is in no suite.", fix))
        if listed:
            raise InputError(unknown_task(name, family, listed, self.registry, where))
        raise InputError(unknown_name(where, f"{family} task", name, sorted(self._own_tasks)))

    def suite_of_tasks(self, family: str, names: Iterable[str]) -> Suite:
        """Return the registered suite that has exactly these tasks, in any spelling, or else a custom suite."""
        problems, tasks = Problems(), []
        for name in names:
            with problems.gathered():
                tasks.append(self.task(name, family, "task"))
        problems.raise_any()
        known = self.registry.suite_of(tasks)
        custom = Suite.of_tasks(family, tasks)
        return known if known and known.family == family else custom

    def family_of(self, tasks: Iterable[str]) -> str:
        return family_of(tasks, self.registry.families.values())

    def suite(self, name: str, family: str, where: str) -> Suite:
        entry, suites = self.manifest.suites.get(name), self.registry.suites
        if entry is None:
            if name not in suites:
                raise InputError(unknown_name(where, "suite", name, [*suites, *self.manifest.suites]))
            if suites[name].family != family and all(each.family != family for each in suites.values()):
                fix = f"define a suite of {family} tasks in the manifest, under [suites.NAME]."
                raise InputError(Problem(where, f"the suite {name} has no {family} tasks.", fix))
            return self.registry.choose_suite(family, name, where=where)
        where, problems, tasks = f"{self.where}: suites.{name}", Problems(), {}
        if suites.is_built_in(name):
            cause = f"{name} is a built-in suite, so it cannot be defined again."
            problems.add(Problem(where, cause, "give your suite another name."))
        for task in (*entry.tasks, *entry.reference_scores):
            with problems.gathered():
                tasks[task] = self.task(task, family, where)
        problems.raise_any()
        scores = {tasks[task]: score for task, score in entry.reference_scores.items()}
        return Suite(
            name=name,
            family=family,
            tasks=tuple(dict.fromkeys(tasks[task] for task in entry.tasks)),
            chosen_by=entry.chosen_by,
            chosen_by_scores=entry.chosen_by_scores,
            reference=ReferenceTable(name=f"{name} (the submission's own)", scores=scores) if scores else None,
        )

    def named_suite(self, name: str) -> Suite:
        """Return the suite of this name with its reference table, whether or not a regime uses the suite."""
        entry = self.manifest.suites.get(name)
        regimes = [regime for regime, each in self.manifest.regimes.items() if each.suite == name]
        family_by_suite = {each.suite: each.family for each in self.manifest.regimes.values()}
        if entry is None:
            suite = self.registry.suites[name]
        elif regimes:
            suite = self.suite_of(regimes[0])
        else:
            wider = (
                family_by_suite.get(key)
                for key, other in self.manifest.suites.items()
                if set(other.tasks) >= set(entry.tasks)
            )
            suite = self.suite(name, next(filter(None, wider), None) or self.family_of(entry.tasks), self.where)
        return suite.model_copy(update={"reference": self.reference(suite)})

    def suite_of(self, regime_name: str) -> Suite:
        regime, where = self.regime(regime_name), f"{self.where}: regimes.{regime_name}.suite"
        return self.suite(self.entry(regime_name).suite or regime.suite, regime.family, where)

    def reference(self, suite: Suite) -> ReferenceTable:
        """Return the random and reference scores for a suite. The family's table fills any gaps in the suite's own."""
        family = self.registry.families.get(suite.family)
        own, usual = suite.reference, family.reference if family else ReferenceTable(name=NO_TABLE, scores={})
        if own and (
            rest := {
                task: usual.scores[task] for task in set(suite.tasks) & usual.scores.keys() if task not in own.scores
            }
        ):
            return ReferenceTable(name=f"{own.name} and {usual.name}", scores=rest | own.scores)
        return own or usual

    def requirements(self, family: str) -> Requirements:
        """Return a family's core baselines and conditions. A plugin has no say in them."""
        if self.registry.is_declared(family):
            return DECLARED_FAMILIES[family]
        own = self.manifest.families.get(family)
        return Requirements(core=own.core, core_because=own.core_because) if own else Requirements()

    def usual_conditions(self, family: str) -> Conditions:
        """Return the conditions of the family's first regime."""
        return next((each.conditions for each in self.registry.regimes.values() if each.family == family), Conditions())

    def frames_per_step(self, family: str) -> int:
        known = self.registry.families.get(family)
        return known.frames_per_step if known else 1


def _in_own_terms(manifest: Manifest, registry: Registry) -> Registry:
    """Return the registry without the built-in names that the manifest may define for itself, and does.

    A family is the manifest's own if it defines each of that family's regimes and suites, and has reference scores.
    """
    if any(suite.reference_scores for suite in manifest.suites.values()):
        built_in = {
            registry.regimes[name].family
            for name, entry in manifest.regimes.items()
            if name in registry.regimes and not entry.family
        }
        built_in |= {entry.family or "" for entry in manifest.regimes.values() if entry.suite not in manifest.suites}
        named = {entry.family for entry in manifest.regimes.values() if entry.family}
        for family in filter(registry.is_declared, named - built_in):
            registry = registry.copy()
            registry.give_up(registry.families, family)
    return as_defined_in(manifest, registry)
