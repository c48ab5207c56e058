"""The submission that a study would give, with a placeholder for each run, so that it can be judged beforehand."""

import tomllib
from pathlib import Path

from rl_regimes.harness.planning.resolve import ResolvedStudy, changes_by_algorithm
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.submissions.contents import Contents, read_tables
from rl_regimes.readers.submissions.runs import read_runs
from rl_regimes.readers.submissions.submission import assemble
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.manifest import Manifest
from rl_regimes.schemas.submission import Result, Submission
from rl_regimes.utils.errors import Problems


def preview(outline: ResolvedStudy, manifest_text: str, path: Path, registry: Registry) -> Submission:
    """`path` is the study's file, or the folder that it trains into. What that folder holds counts too."""
    problems, where = Problems(), "the study" if not path.is_file() else str(path)
    manifest = parse(Manifest, tomllib.loads(manifest_text), where)
    fields = {algorithm.name: algorithm.setting_names or () for algorithm in outline.algorithms}
    # A key that no baseline has may be a plugin's, which only loading it would show.
    all_known = all(algorithm.setting_names is not None for algorithm in outline.algorithms)
    changes = changes_by_algorithm(outline.study, fields, registry, problems if all_known else Problems())
    planned = [
        Result(
            algorithm=name,
            regime=regime.name,
            task=task,
            seed=str(seed),
            score=0.0,
            steps=regime.budget_steps,
            conditions=regime.conditions,
            source=where,
            planned=True,
            planned_settings=tuple(f"{key} = {value}" for key, value in changes[name].items()),
        )
        for regime, suite, _ in outline.stages
        for name in outline.study.algorithms
        for task in suite.tasks
        for seed in range(outline.study.seeds)
    ]
    tables, runs = read_tables(path, manifest.scores, problems), read_runs(path, problems) if path.is_dir() else {}
    return assemble(Contents(path, where, manifest, tables, runs, "plan"), registry, problems, planned=planned)
