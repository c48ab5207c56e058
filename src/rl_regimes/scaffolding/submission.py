"""Starts a submission's folder, from a score table if there is one. Nothing that exists is overwritten."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rl_regimes.plugins import Hints
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.files import read_text
from rl_regimes.readers.submissions.contents import read_contents
from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.readers.submissions.logged_rows import logged_runs
from rl_regimes.readers.submissions.selection import selected_regimes
from rl_regimes.readers.submissions.submission import assemble
from rl_regimes.readers.tables.sheets import check_table_size, holds_json, is_workbook, read_sheets
from rl_regimes.readers.tables.tidy import has_header
from rl_regimes.readers.tables.tidy_writer import tidy_text
from rl_regimes.scaffolding.manifest import SCHEMA_NAME, starter_manifest
from rl_regimes.schemas.definitions.families import DECLARED_FAMILIES, Requirements
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.json_schemas import json_schema
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.files import already_exists, reporting_write_errors, write_files

TABLE_NAME = "scores.csv"


def start_submission(
    folder: Path, scores: Path | None, registry: Registry, *, regime: str | None, proposes: str | None
) -> None:
    family = registry.regimes.find(regime, "regime").family if regime else ""
    if scores is None:
        requirements = DECLARED_FAMILIES[family] if registry.is_declared(family) else Requirements()
        text = starter_manifest(None, [TABLE_NAME], regime=regime, proposes=proposes, requirements=requirements)
        write_new(folder, manifest_files(text))
        return
    if not scores.is_file() or scores.name == MANIFEST_NAME:
        cause = "this path is not a score table." if scores.exists() else "there is no such file."
        raise InputError(Problem(str(scores), cause, "give --from a file of scores, such as a CSV file."))
    problems = Problems()
    contents = read_contents(scores, registry, problems)
    table = assemble(contents, registry, problems, regime=regime, proposes=proposes)
    selected_regimes([table], regime, registry)
    name, content = scores.name, scores.read_bytes()
    logged = logged_runs(contents.tables[0], Definitions(contents.manifest, registry, contents.where), regime=regime)
    if len(logged.rows) < len(contents.tables[0].rows) or not _is_tidy_text(scores):
        name, content = TABLE_NAME, tidy_text(logged.rows).encode()
        check_table_size(folder / name, [content.decode()])
    elif scores.resolve().is_relative_to(folder.resolve()):
        name = scores.resolve().relative_to(folder.resolve()).as_posix()
    write_new(folder, {name: content} | manifest_files(manifest_for(table, [name], registry)))


def manifest_for(table: Submission, names: Sequence[str], registry: Registry) -> str:
    """Return the starter manifest for `table`, whose rows are in the files `names`."""
    return starter_manifest(with_own_suites(table, registry), names, regime=None, proposes=None)


def with_own_suites(table: Submission, registry: Registry) -> Submission:
    """Return `table` with suites that match the tasks it has, in place of its regimes' default suites."""
    return replace(table, benchmarks={key: _on_own_suite(runs, registry) for key, runs in table.benchmarks.items()})


def manifest_files(manifest: str) -> dict[str, bytes]:
    return {SCHEMA_NAME: json_schema("manifest").encode(), MANIFEST_NAME: manifest.encode()}


def write_new(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of the files, or none of them if the disk is full or one would replace a different existing file."""
    with reporting_write_errors(folder):
        new = {folder / name: content for name, content in files.items() if not _holds(folder / name, content)}
        if taken := [path for path in new if path.exists() or path.is_symlink()]:
            raise InputError(*(problem for path in taken for problem in already_exists(path).problems))
        write_files(new)


def _is_tidy_text(path: Path) -> bool:
    """Return whether a file is a tidy table in plain text, which is kept as it is."""
    if is_workbook(path) or holds_json(read_text(path), path):
        return False
    return any(not sheet.printed and has_header(sheet, Hints()) for sheet in read_sheets(path))


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.name != MANIFEST_NAME and path.read_bytes() == content


def _on_own_suite(benchmark: RegimeRuns, registry: Registry) -> RegimeRuns:
    tasks = sorted({result.task for result in benchmark.results})
    suite = registry.choose_suite(benchmark.suite.family, "", tasks)
    if suite.name not in registry.suites:
        # Dopamine's 60 games are the suite of 55, plus five that have no human score.
        scaled = {task for task in tasks if task in benchmark.reference.scores}
        custom = suite.model_copy(update={"name": f"{benchmark.name if benchmark.regime else 'own'}-tasks"})
        suite = registry.suite_of(scaled) or custom
    return replace(benchmark, suite=suite, custom_suite=suite.name not in registry.suites)
