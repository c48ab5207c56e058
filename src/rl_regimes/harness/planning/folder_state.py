"""What a folder already has of a study, and whether the study may be added to it. Nothing is written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rl_regimes.harness.cohort import Cohort, RunKey
from rl_regimes.harness.planning.cohort_index import (
    as_recorded,
    read_cohort_index,
    refuse_changes_under_way,
    refuse_regrouping,
)
from rl_regimes.harness.planning.manifest import updated_manifest
from rl_regimes.harness.planning.plan import Plan
from rl_regimes.harness.planning.twins import paired
from rl_regimes.harness.storage.halving import as_trained, records_as_trained
from rl_regimes.harness.storage.run_files import OTHER_FOLDER, key_of
from rl_regimes.harness.training.checkpoints import Checkpoints
from rl_regimes.harness.training.observations import refuse_another_format
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.files import read_toml
from rl_regimes.readers.submissions.runs import read_runs
from rl_regimes.readers.submissions.submission import read_submission
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.files.run import Run
from rl_regimes.schemas.files.work import CohortRecord
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import Problem, Problems
from rl_regimes.utils.text import count


@dataclass(frozen=True)
class FolderState:
    folder: Path
    plan: Plan
    """With the cohorts that the folder has on record."""
    manifest: str
    """As it will be."""
    roster: tuple[CohortRecord, ...]
    finished: frozenset[RunKey]
    warnings: tuple[str, ...]

    def share(self, shard: tuple[int, int]) -> tuple[Cohort, ...]:
        """Twins are dealt as one."""
        return tuple(paired(self.plan.cohorts)[shard[0] - 1 :: shard[1]])

    def pending(self, shard: tuple[int, int] = (1, 1)) -> list[Cohort]:
        """A cohort with any run missing is trained whole, so that the result is what an unbroken study gives."""
        pending = []
        for cohort in as_trained(self.folder, self.share(shard)):
            left = [replace(each, twin=None) for each in cohort.with_twin if not self.finished.issuperset(each.runs)]
            if len(left) == 2:  # Twins may have begun apart, and either can go on for both.
                ahead, behind = sorted(left, key=lambda each: -Checkpoints(self.folder, each.record).steps())
                left = [replace(ahead, twin=behind)]
            pending += left
        return pending


def read_folder_state(plan: Plan, folder: Path, registry: Registry) -> FolderState:
    problems, manifest, roster = Problems(), "", read_cohort_index(folder)
    warnings: list[str] = []
    runs = list(read_runs(folder, problems).values())
    by_regime = grouped(runs, lambda run: run.regime)
    samples = {(each.regime.name, each.algorithm.name): each for each in plan.cohorts}.values()
    for cohort in samples:
        earlier = by_regime.get(cohort.regime.name, [])
        own = next((run for run in earlier if run.algorithm == cohort.algorithm.name), None)
        with problems.gathered():
            refuse_another_format(folder, cohort, own)
        for run in earlier:
            for cause in cohort.changes_since(run):
                problems.add(Problem(f"{folder}: {cohort.regime.name}", cause, OTHER_FOLDER))
    recorded, begun = as_recorded(plan, roster), list(records_as_trained(folder, roster))
    refuse_changes_under_way(folder, plan, begun, problems)
    refuse_regrouping(folder, as_trained(folder, recorded.cohorts), begun, problems)
    with problems.gathered():
        manifest = updated_manifest(folder, plan.outline, registry, by_regime, warnings.append)
        _refuse_clashes_with_tables(folder, plan, registry, problems)
    problems.raise_any()
    finished = frozenset(map(key_of, runs))
    warnings += [*_other_code(runs, samples, registry), *_small_cohorts(plan, recorded, finished)]
    return FolderState(folder, recorded, manifest, roster, finished, tuple(warnings))


def _small_cohorts(fresh: Plan, recorded: Plan, finished: frozenset[RunKey]) -> Iterator[str]:
    """As when a study for a GPU was first started on a CPU."""
    left = sum(not finished.issuperset(cohort.runs) for cohort in recorded.cohorts)
    if left >= 2 * len(fresh.cohorts):
        size = min(cohort.resources.max_cohort for cohort in fresh.cohorts)
        yield (
            f"Warning: this folder has {left:,} cohorts to train on record, where this device would form "
            f"{len(fresh.cohorts):,}. To form them anew, pass --cohort-size {size}."
        )


def _refuse_clashes_with_tables(folder: Path, plan: Plan, registry: Registry, problems: Problems) -> None:
    if not (folder / MANIFEST_NAME).exists() or not read_toml(folder / MANIFEST_NAME).get("scores"):
        return
    submission = read_submission(folder, registry)
    planned = {run[:3] for cohort in plan.cohorts for run in cohort.runs}
    for result in submission.results:
        if result.imported and (result.regime, result.algorithm, result.task) in planned:
            cause = f"a table already has scores of {result.algorithm} in {result.regime}."
            problems.add(Problem(str(folder), cause, "leave that algorithm out, or remove its rows."))


def _other_code(runs: Iterable[Run], cohorts: Iterable[Cohort], registry: Registry) -> Iterator[str]:
    """An edit to a plugin may be a comment or a new algorithm, and only its author knows which."""
    now = {each.algorithm.name: each.providers.get("algorithm") for each in cohorts}
    for (name, then), made in grouped(runs, lambda run: (run.algorithm, run.providers.get("algorithm"))).items():
        if then and now.get(name) not in (None, then) and not registry.algorithms.is_built_in(name):
            yield (
                f"Warning: {name} is now from {now[name]}, and this folder keeps {count(len(made), 'run')} of it "
                f"from {then}. If the algorithm changed, delete them from runs/ or use another --out."
            )
