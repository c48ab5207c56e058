"""Reads a submission's folder or a bare score table, and reports every problem in one pass."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rl_regimes.plugins import Table, TableRow
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.submissions.capacities import standard_capacities
from rl_regimes.readers.submissions.contents import Contents, read_contents, unhashed_runs
from rl_regimes.readers.submissions.counts import check_counts
from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.readers.submissions.logged_rows import in_sentences, logged_runs
from rl_regimes.readers.submissions.manifest import resolve_manifest
from rl_regimes.readers.submissions.results import declared_results, failed_results, measured_result
from rl_regimes.readers.submissions.runs import is_hashed
from rl_regimes.schemas.definitions.families import UNKNOWN_FAMILY
from rl_regimes.schemas.files.manifest import AlgorithmEntry, Manifest
from rl_regimes.schemas.submission import (
    AS_WRITTEN,
    CORE_ALGORITHMS,
    UNSTATED_REGIME,
    Reading,
    RegimeRuns,
    Result,
    Submission,
)
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import listing


def read_submission(
    path: Path,
    registry: Registry,
    *,
    regime: str | None = None,
    proposes: str | None = None,
    reading: Reading = AS_WRITTEN,
) -> Submission:
    """Read a submission, without borrowing from its references.

    `regime` applies to the rows that name none, and `proposes` overrides the manifest's value.
    """
    problems = Problems()
    contents = read_contents(path, registry, problems, reading)
    return assemble(contents, registry, problems, regime=regime, proposes=proposes, reading=reading)


def read_pinned(folder: Path, registry: Registry, *, proposes: str | None = None) -> Submission:
    """Read only what the folder's hash covers, since anything else may have changed since it was pinned."""
    problems = Problems()
    contents = read_contents(folder, registry, problems)
    if unhashed := unhashed_runs(folder):
        logging.getLogger("rl_regimes").warning("%s", unhashed)
    runs = {path: run for path, run in contents.runs.items() if is_hashed(path)}
    failures = {path: failure for path, failure in contents.failures.items() if is_hashed(path)}
    return assemble(contents._replace(runs=runs, failures=failures), registry, problems, proposes=proposes)


def assemble(
    contents: Contents,
    registry: Registry,
    problems: Problems,
    *,
    regime: str | None = None,
    proposes: str | None = None,
    planned: Sequence[Result] = (),
    reading: Reading = AS_WRITTEN,
) -> Submission:
    """Resolve every name in the contents, and raise any new problems together with the given `problems`."""
    path, where, manifest, tables, runs, kind, failures = contents
    check_counts(contents, planned)
    manifest = manifest.model_copy(update={"proposes": proposes or manifest.proposes})
    definitions = Definitions(manifest, registry, where)
    for name in manifest.regimes:
        with problems.gathered():
            definitions.suite_of(name)
    for name in manifest.suites:
        with problems.gathered():
            definitions.named_suite(name)

    results = []
    for run_path, run in runs.items():
        with problems.gathered():
            results.append(measured_result(run_path, run, definitions))
    table = Table.joined(tables)
    with problems.gathered():
        default = _default_regime(table.rows, regime, definitions)
        table = logged_runs(table, definitions, regime=default, cut=reading.cut_at_budget, stored=kind != "table")
        results += declared_results(table.rows, default, definitions, problems)
    results += list(failed_results(path, failures, results, definitions, problems))
    finished = {(each.algorithm, each.regime, each.task, each.seed) for each in results}
    results += [each for each in planned if (each.algorithm, each.regime, each.task, each.seed) not in finished]
    if not results and not problems:
        fix = 'list a table in the manifest, as in scores = ["scores.csv"], or train with `regimes run`.'
        problems.add(Problem(str(path), "this source holds no scores.", fix))
    algorithms = None if problems else {result.algorithm for result in results}
    manifest = _with_measured_tuning(resolve_manifest(definitions, algorithms, problems), results)
    problems.raise_any()

    benchmarks = [
        _benchmark(name, found, definitions)
        for name, found in grouped(_in_order(results), lambda result: result.regime).items()
    ]
    benchmarks.sort(key=lambda each: (each.suite.family, each.regime.budget_steps if each.regime else 0))
    unread = tuple(table.unread_columns)
    claimed = {claim.suite: definitions.named_suite(claim.suite) for claim in manifest.claims if claim.suite}
    own = {name: definitions.named_suite(name) for name in manifest.suites}
    submission = Submission(
        path, manifest, {each.name: each for each in benchmarks}, claimed, unread, regime, kind, own
    )
    return replace(
        submission,
        reading=_applied(reading, table),
        reading_notes=tuple(in_sentences(table.warnings)),
        marked_raw=any(row.raw for row in table.rows),
    )


def _applied(reading: Reading, table: Table) -> Reading:
    """Return `reading` without the columns and the names that the table does not have."""
    where = {column: value for column, value in reading.where.items() if column in table.matched}
    renames = {old: new for old, new in reading.renames.items() if old in table.matched}
    return replace(reading, where=where, renames=renames)


def _with_measured_tuning(manifest: Manifest, results: Iterable[Result]) -> Manifest:
    """Raise each algorithm's stated numbers of tuning trials to those that its runs record."""
    entries = dict(manifest.algorithms)
    for name, regime, trials in {(each.algorithm, each.regime, each.run.tuning_trials) for each in results if each.run}:
        if trials:
            entry = entries.get(name, AlgorithmEntry())
            by_regime = {key: max(n, trials) if key == regime else n for key, n in entry.tuning_trials_in.items()}
            update = {"tuning_trials": max(entry.tuning_trials or 0, trials), "tuning_trials_in": by_regime}
            entries[name] = entry.model_copy(update=update)
    return manifest.model_copy(update={"algorithms": entries})


def _default_regime(rows: Sequence[TableRow], given: str | None, definitions: Definitions) -> str | None:
    """Return the regime of the rows that name none. The submission's own statement wins over the `given` one."""
    unplaced = next((row for row in rows if not row.regime), None)
    if unplaced is None:
        return None
    if stated := definitions.manifest.scores_regime:
        return definitions.regime_name(stated, f"{definitions.where}: scores_regime")
    named = {*definitions.manifest.regimes, *(row.regime for row in rows if row.regime)}
    if not named:
        return given and definitions.regime_name(given, "regime")
    if len(named) == len(definitions.manifest.regimes) == 1:
        return named.pop()
    cause = f"the row names no regime, and the submission has {listing(sorted(named))}."
    raise InputError(Problem(unplaced.source, cause, "fill in a regime column, or set scores_regime in the manifest."))


def _in_order(results: Iterable[Result]) -> list[Result]:
    """Sort the results with the core baselines first, in the order in which the paper lists them."""
    places = {name: index for index, name in enumerate(CORE_ALGORITHMS)}
    return sorted(results, key=lambda result: places.get(result.algorithm, len(places)))


def _benchmark(name: str, results: Sequence[Result], definitions: Definitions) -> RegimeRuns:
    registry, declared = definitions.registry, definitions.entry(name).conditions
    if name == UNSTATED_REGIME:
        tasks = sorted({result.task for result in results})
        regime, suite = None, registry.choose_suite(definitions.family_of(tasks), "", tasks)
        if suite.family == UNKNOWN_FAMILY:  # Only the manifest can give such tasks a scale.
            own = map(definitions.named_suite, definitions.manifest.suites)
            suite = next((each for each in own if set(each.tasks) == set(tasks)), suite)
    else:
        regime, suite = definitions.regime(name), definitions.suite_of(name)
    requirements = definitions.requirements(suite.family)
    return RegimeRuns(
        name=name,
        regime=regime,
        custom_regime=regime is not None and not registry.regimes.is_built_in(name),
        suite=suite,
        custom_suite=not registry.suites.is_built_in(suite.name),
        reference=definitions.reference(suite),
        declared_conditions=declared,
        results=tuple(results),
        standard_capacity=standard_capacities(regime, results[0].conditions, definitions),
        requirements=requirements._replace(core=tuple(dict.fromkeys(map(definitions.algorithm, requirements.core)))),
    )
