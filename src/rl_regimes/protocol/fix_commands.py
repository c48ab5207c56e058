"""The `regimes run` line that trains what a submission lacks."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rl_regimes.plugins import Conditions, Regime, Suite
from rl_regimes.plugins.registry import Registry
from rl_regimes.schemas.files.run import LENT_LOOP, Provider
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Result, Submission

LEAST_SEEDS = 3
SEPARATE_FOLDER = "baselines"


def run_command(
    submission: Submission,
    registry: Registry,
    algorithms: Iterable[str],
    flags: Sequence[str],
    seeds: int,
    *,
    apart: bool = False,
) -> str | None:
    """None if no command can train any of the algorithms. `apart` trains into a folder that the submission can pin."""
    loading = {name: _loading(name, submission, registry) for name in algorithms}
    names = [name for name, plugins in loading.items() if plugins is not None]
    if not names or (submission.kind == "plan" and submission.path.is_file()):  # A study file is mended by editing.
        return None
    plugins = [*(each for name in names for each in loading[name] or ()), *_task_plugins(submission, registry)]
    if set(CORE_ALGORITHMS) <= set(names):
        names = ["core", *(name for name in names if name not in CORE_ALGORITHMS)]
    own_folder = submission.kind == "plan" or submission.path.is_dir()
    out = str(submission.path) if own_folder and not apart else SEPARATE_FOLDER
    words = [*repeated("--algorithm", names), *flags, *repeated("--plugin", dict.fromkeys(plugins))]
    return shlex.join(["regimes", "run", *words, "--seeds", str(seeds), "--out", out])


def can_train(algorithm: str, submission: Submission, registry: Registry) -> bool:
    return _loading(algorithm, submission, registry) is not None


def _loading(algorithm: str, submission: Submission, registry: Registry) -> list[str] | None:
    """Return what `--plugin` must name for a command to find this algorithm, or None if no command can."""
    if provider := registry.algorithms.providers.get(algorithm):
        return None if Provider(distribution=provider).kind == "script" else registry.plugin_arguments([provider])
    own = (result for result in submission.results if result.algorithm == algorithm and not result.reference)
    return _recorded_plugins(own, "algorithm") or None


def _task_plugins(submission: Submission, registry: Registry) -> list[str]:
    """Return what `--plugin` must name for a command to find the submission's regimes, suites and families."""
    benchmarks = submission.benchmarks.values()
    needed = [
        *(registry.regimes.providers.get(each.regime.trial_of or each.name) for each in benchmarks if each.regime),
        *(registry.suites.providers.get(each.suite.name) for each in benchmarks),
        *(registry.families.providers.get(each.suite.family) for each in benchmarks),
    ]
    return registry.plugin_arguments(filter(None, needed))


def command_for_new_regimes(
    submission: Submission,
    registry: Registry,
    algorithms: Sequence[str],
    regimes: Sequence[Regime],
    suite: Suite,
    conditions: Conditions,
    seeds: int,
) -> str | None:
    """Trains these algorithms and the core baselines, but borrows every baseline that a reference or a pack has."""
    flags = [*repeated("--regime", (regime.name for regime in regimes)), "--suite", suite.name]
    flags += _condition_flags(conditions)
    wanted = [name for name in CORE_ALGORITHMS if name not in (*submission.subjects, *submission.studied)]
    borrowed = set[str]()
    # Whoever trained baselines in one regime should train them alike in the other, or ranks could not be compared.
    own_baselines = any(result.algorithm in wanted and not result.reference for result in submission.results)
    for name, lender in {**submission.lenders, **({} if own_baselines else submission.spare_packs())}.items():
        lent = [lendable(lender, each, suite.tasks, [conditions.over(each.conditions)]) for each in regimes]
        if new := set(wanted).intersection(*lent) - borrowed:
            borrowed |= new
            flags += [] if name in submission.lenders.keys() - submission.reference_names else ["--reference", name]
    names = [name for name in dict.fromkeys([*CORE_ALGORITHMS, *algorithms]) if name not in borrowed]
    return run_command(submission, registry, names, flags, seeds)


def lendable(lender: Submission, regime: Regime, tasks: Iterable[str], conditions: Sequence[Conditions]) -> set[str]:
    """Return the algorithms that a reference has in this regime, on all the tasks, under fitting conditions."""
    theirs, tasks = lender.benchmarks.get(regime.name), set(tasks)
    if not (theirs and theirs.regime and theirs.regime.identity == regime.identity):
        return set()
    return {
        name
        for name, by_task in theirs.by_algorithm.items()
        if tasks <= by_task.keys()
        and not any(each.conditions.divided_from(ours) for each in theirs.results_of(name) for ours in conditions)
    }


def repeated(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def seeds_in_use(submission: Submission, benchmark: RegimeRuns, least: int = LEAST_SEEDS) -> int:
    """Enough to match the regime's measured runs, and the proposed algorithm's."""
    matched = (submission.seeds(proposed, benchmark) or 0 for proposed in submission.proposals)
    return max([least, *matched, *(int(each.seed or 0) + 1 for each in benchmark.own if not each.imported)])


def changed_conditions(benchmark: RegimeRuns, registry: Registry) -> Conditions | None:
    """Return what gives new runs this regime's usual conditions, eval_episodes apart. None if the harness cannot."""
    regime, family = benchmark.regime, registry.families.get(benchmark.suite.family)
    if not regime or not family:
        return None
    usual = max(benchmark.own_conditions, key=[result.conditions for result in benchmark.own].count).stated()
    defaults = registry.regimes.get(regime.trial_of or regime.name, regime).conditions  # A manifest has no plugin's.
    changed = {k: v for k, v in usual.items() if v != getattr(defaults, k) and k != "eval_episodes"}
    if changed.get("score_kind") == "training" or changed.keys() - {*family.conditions, "eval_epsilon", "score_kind"}:
        return None
    return Conditions(**changed)


def _condition_flags(conditions: Conditions) -> list[str]:
    return repeated("--condition", (f"{name}={value}" for name, value in conditions.stated().items()))


def must_train_apart(submission: Submission, benchmark: RegimeRuns) -> bool:
    """Whether new runs could not share the folder: with another number of episodes they would be a trial."""
    usual = benchmark.regime and benchmark.regime.conditions.eval_episodes
    other = bool(usual) and all(each.eval_episodes not in (None, usual) for each in benchmark.own_conditions)
    return submission.kind == "table" or (other and not benchmark.is_trial)


def completion_command(
    submission: Submission,
    registry: Registry,
    benchmark: RegimeRuns,
    algorithms: Iterable[str],
    least: int = LEAST_SEEDS,
) -> str | None:
    """Trains these algorithms like the rest of a regime, unless they are borrowed. None if no command can."""
    if (flags := _regime_flags(benchmark, registry)) is None:
        return None
    apart = must_train_apart(submission, benchmark)
    own = {name: benchmark.results_of(name) for name in algorithms if name not in benchmark.loans}
    # Training what was imported would count its runs twice, and a reference only lends what is wholly absent.
    names = [name for name, results in own.items() if not any(apart or each.imported for each in results)]
    for name in names:
        flags += _setting_flags(name, own[name])
    return run_command(submission, registry, names, flags, seeds_in_use(submission, benchmark, least), apart=apart)


def reproducing_command(name: str, benchmark: RegimeRuns, registry: Registry) -> str | None:
    """Trains one entry's measured runs again, given its plugins. None where no command could do that."""
    results = [replace(result, reference=None) for result in benchmark.results_of(name)]
    flags = (
        _regime_flags(replace(benchmark, results=tuple(results)), registry)
        if any(each.run for each in results) and not any(each.imported for each in results)
        else None
    )
    if flags is None or (plugins := _recorded_plugins(results)) is None:
        return None
    seeds = max(int(result.seed or 0) + 1 for result in results)
    flags += [*_setting_flags(name, results), "--seeds", str(seeds), "--out", "results"]
    return shlex.join(["regimes", "run", *repeated("--plugin", plugins), "--algorithm", name, *flags])


def _regime_flags(benchmark: RegimeRuns, registry: Registry) -> list[str] | None:
    regime, suite, conditions = benchmark.regime, benchmark.suite, changed_conditions(benchmark, registry)
    base = regime and registry.regimes.get(regime.trial_of or regime.name)
    if not regime or not base or conditions is None:
        return None
    flags = ["--regime", base.name]
    if regime.trial_of:
        base = base.trial(regime.budget_steps, benchmark.own_conditions[0].eval_episodes)
        flags += ["--steps", str(base.budget_steps), "--eval-episodes", str(base.conditions.eval_episodes)]
    if (base.name, base.budget_steps) != (regime.name, regime.budget_steps):
        return None
    if suite.name != base.suite or suite.name not in registry.suites:
        flags += ["--suite", suite.name] if suite.name in registry.suites else repeated("--task", suite.tasks)
    return flags + _condition_flags(conditions)


def _recorded_plugins(results: Iterable[Result], only: str | None = None) -> list[str] | None:
    """Return the files and modules that these runs' code came from. None if some of it was in a script."""
    providers = [pair for result in results if result.run for pair in result.run.providers.items()]
    if any(part == LENT_LOOP or each.kind == "script" for part, each in providers):
        return None
    # What is not installed has a digest in place of a version.
    wanted = (each for part, each in providers if only in (None, part))
    return list(dict.fromkeys(each.distribution for each in wanted if each.kind == "file"))


def _setting_flags(name: str, results: Iterable[Result]) -> list[str]:
    run = next((result.run for result in results if result.run), None)
    changed = {key: run.settings.get(key) for key in run.changed_settings} if run else {}
    return repeated("--set", (f"{name}.{key}={json.dumps(value)}" for key, value in changed.items()))
