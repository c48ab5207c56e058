"""What the names in a submission mean: the manifest's own definitions first, then the registry's."""

import difflib
from collections.abc import Iterable
from functools import cache

from rl_regimes.plugins import Capacity, Conditions, ReferenceTable, Regime, Suite
from rl_regimes.plugins.minatar_plugin import as_defined_in
from rl_regimes.plugins.registry import Registry
from rl_regimes.schemas.files.manifest import Manifest, RegimeEntry
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.text import spelling_key


class Definitions:
    def __init__(self, manifest: Manifest, registry: Registry, where: str) -> None:
        self.manifest, self.registry, self.where = manifest, as_defined_in(manifest, registry), where
        self._algorithms = registry.algorithm_spellings()
        self._own_tasks = {task for suite in manifest.suites.values() for task in suite.tasks}
        self._scaled_tasks = {task for suite in manifest.suites.values() for task in suite.reference_scores}
        # A table asks the same few questions on every row.
        self.algorithm, self.regime = cache(self._algorithm), cache(self._regime)

    def _algorithm(self, name: str) -> str:
        """A registered algorithm's id. Any other keeps the spelling in which it was first met."""
        return self._algorithms.setdefault(spelling_key(name), name)

    def regime_name(self, name: str, where: str) -> str:
        known = {spelling_key(each): each for each in (*self.registry.regimes, *self.manifest.regimes)}
        if spelling_key(name) not in known:
            raise InputError(unknown_name(where, "regime", name, known.values()))
        return name if name in self.manifest.regimes else known[spelling_key(name)]

    def entry(self, regime: str) -> RegimeEntry:
        return self.manifest.regimes.get(regime) or RegimeEntry()

    def _regime(self, name: str) -> Regime:
        where, entry, regimes = f"{self.where}: regimes.{name}", self.entry(name), self.registry.regimes
        defined = entry.family or entry.budget_steps or entry.trial_of or entry.settings
        if name in regimes and not defined:
            return regimes[name]
        if regimes.is_built_in(name):
            fix = "remove family, budget_steps, trial_of and settings, or give your regime another name."
            raise InputError(Problem(where, "a built-in regime cannot be defined again.", fix))
        if not defined:
            unknown = unknown_name(where, "regime", name, regimes)
            fix = f"{unknown.fix} A regime of your own needs family, budget_steps and suite."
            raise InputError(Problem(where, unknown.cause, fix))
        if not (entry.family and entry.budget_steps and entry.suite):
            raise InputError(Problem(where, "it is only partly defined.", "give family, budget_steps and suite."))
        if not self._scaled_tasks:  # A family that is not installed is fine if its scores come along.
            self.registry.families.find(entry.family, f"{where}.family")
        base = regimes.get(entry.trial_of or "")
        return Regime(
            name=name,
            version=base.version if base else 1,
            family=entry.family,
            budget_steps=entry.budget_steps,
            suite=entry.suite,
            conditions=base.conditions if base else Conditions(),
            trial_of=entry.trial_of,
            settings=entry.settings,
        )

    def task(self, name: str, family: str, where: str) -> str:
        known = self.registry.families.get(family)
        if found := known and known.task(name):
            return found
        listed = known.tasks if known else ()  # Where none is, the suites say which tasks there are.
        if name in (self._scaled_tasks if listed else self._own_tasks):
            return name
        if not (listed or self._own_tasks):
            fix = "list it under [suites.NAME], with its reference_scores."
            raise InputError(Problem(where, f"the {family} task {name!r} is in no suite.", fix))
        raise InputError(unknown_name(where, f"{family} task", name, listed or sorted(self._own_tasks)))

    def suite_of_tasks(self, family: str, names: Iterable[str]) -> Suite:
        """The registered suite that has exactly these tasks, in any spelling, or else a custom one."""
        problems, tasks = Problems(), []
        for name in names:
            with problems.gathered():
                tasks.append(self.task(name, family, "task"))
        problems.raise_any()
        known = self.registry.suite_of(tasks)
        custom = Suite.of_tasks(family, tasks)
        return known if known and known.family == family else custom

    def family_of(self, tasks: Iterable[str]) -> str:
        """The family that has most of these tasks, or else the task that looks most like one of them."""
        names, families = set(tasks), self.registry.families
        known = {each.name: sum(bool(each.task(name)) for name in names) for each in families.values()}
        if any(known.values()):
            return max(known, key=known.__getitem__)
        owners = {task.casefold(): each.name for each in families.values() for task in each.tasks}
        return owners[difflib.get_close_matches(min(names).casefold(), owners, n=1, cutoff=0)[0]]

    def suite(self, name: str, family: str, where: str) -> Suite:
        entry, suites = self.manifest.suites.get(name), self.registry.suites
        if entry is None:
            if name not in suites:
                raise InputError(unknown_name(where, "suite", name, [*suites, *self.manifest.suites]))
            if suites[name].family != family and all(each.family != family for each in suites.values()):
                raise InputError(Problem(where, f"{name} has no {family} tasks.", "define a suite under [suites]."))
            return self.registry.choose_suite(family, name, where=where)
        where, problems, tasks = f"{self.where}: suites.{name}", Problems(), {}
        if suites.is_built_in(name):
            problems.add(Problem(where, "a built-in suite cannot be defined again.", "give yours another name."))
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
        """A suite apart from any regime, with the reference table that holds for it."""
        entry = self.manifest.suites.get(name)
        users = [regime for regime, each in self.manifest.regimes.items() if each.suite == name]
        run = {each.suite: each.family for each in self.manifest.regimes.values()}
        if entry is None:
            suite = self.registry.suites[name]
        elif users:
            suite = self.suite_of(users[0])
        else:
            wider = (run.get(key) for key, each in self.manifest.suites.items() if set(each.tasks) >= set(entry.tasks))
            suite = self.suite(name, next(filter(None, wider), None) or self.family_of(entry.tasks), self.where)
        return suite.model_copy(update={"reference": self.reference(suite)})

    def suite_of(self, regime_name: str) -> Suite:
        regime, where = self.regime(regime_name), f"{self.where}: regimes.{regime_name}.suite"
        return self.suite(self.entry(regime_name).suite or regime.suite, regime.family, where)

    def reference(self, suite: Suite) -> ReferenceTable:
        family = self.registry.families.get(suite.family)
        own, usual = suite.reference, family.reference if family else ReferenceTable(name="none", scores={})
        if own and (
            rest := {
                task: usual.scores[task] for task in set(suite.tasks) & usual.scores.keys() if task not in own.scores
            }
        ):
            return ReferenceTable(name=f"{own.name} and {usual.name}", scores=rest | own.scores)
        return own or usual

    def frames_per_step(self, family: str) -> int:
        known = self.registry.families.get(family)
        return known.frames_per_step if known else 1

    def standard_capacity(
        self, regime: Regime | None, conditions: Conditions, algorithm: str, tasks: Iterable[str]
    ) -> Capacity | None:
        known = self.registry.algorithms.get(algorithm)
        family = self.registry.families.get(regime.family) if regime else None
        if not (regime and family and known and known.standard_capacity):
            return None
        specs = [family.spec(task, conditions.over(regime.conditions)) for task in tasks if task in family.tasks]
        return known.standard_capacity(regime, max(specs, key=lambda spec: spec.actions)) if specs else None
