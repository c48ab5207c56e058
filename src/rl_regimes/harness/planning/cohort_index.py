"""The index of a folder's planned cohorts, `work/cohorts.json`. With it, a resume forms the same ones on any device."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rl_regimes.harness.cohort import Cohort, describe_runs, runs_of
from rl_regimes.harness.planning.plan import Plan, split_into_cohorts
from rl_regimes.harness.storage.locks import is_claimed
from rl_regimes.harness.storage.run_files import folder_conflict, run_path
from rl_regimes.harness.training.checkpoints import Checkpoints
from rl_regimes.readers.files import read_text
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.work import WORK_FOLDER, WORK_FORMAT, CohortIndex, CohortRecord
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.files import write_file


def read_cohort_index(folder: Path) -> tuple[CohortRecord, ...]:
    path = _path(folder)
    try:
        return parse(CohortIndex, read_text(path), str(path)).cohorts if path.is_file() else ()
    except InputError as error:
        fix = "upgrade rl-regimes, or delete this file; finished runs are kept."
        raise InputError(replace(error.problems[0], fix=fix, cli_fix=None)) from None


def write_cohort_index(folder: Path, earlier: Sequence[CohortRecord], cohorts: Sequence[Cohort]) -> None:
    """Record these cohorts, and keep the `earlier` ones that share no run with them."""
    planned = {run for cohort in cohorts for run in cohort.runs}
    kept = [record for record in earlier if planned.isdisjoint(runs_of(record))]
    records = sorted([*kept, *(cohort.record for cohort in cohorts)], key=runs_of)
    write_file(_path(folder), CohortIndex(format=WORK_FORMAT, cohorts=tuple(records)).model_dump_json() + "\n")


def with_recorded_cohorts(plan: Plan, records: Sequence[CohortRecord]) -> Plan:
    """Regroup the plan: keep each recorded cohort that lies within it, and form new ones from the remaining runs."""
    if size := plan.resolved.study.cohort_size:
        return _unpadded_if_recorded(plan, records, size)
    cohort_of = {run: cohort for cohort in plan.cohorts for run in cohort.runs}
    position = {run: index for index, run in enumerate(cohort_of)}
    cohorts = []
    for runs in map(runs_of, records):
        if all(run in cohort_of and cohort_of[run].training.task == cohort_of[runs[0]].training.task for run in runs):
            cohorts.append(replace(cohort_of[runs[0]], runs=runs))
            for run in runs:
                del cohort_of[run]
    for runs_left in grouped(cohort_of, lambda run: (*run[:2], cohort_of[run].training.task)).values():
        cohorts += split_into_cohorts(cohort_of[runs_left[0]], runs_left)
    return replace(plan, cohorts=tuple(sorted(cohorts, key=lambda cohort: position[cohort.runs[0]])))


def _unpadded_if_recorded(plan: Plan, records: Sequence[CohortRecord], size: int) -> Plan:
    """Keep recorded cohorts of this size that were formed without padding, even if the algorithm can pad actions."""
    if not records:
        return plan
    recorded, cohorts = set(map(runs_of, records)), list[Cohort]()
    for padded in grouped(plan.cohorts, lambda cohort: (*cohort.runs[0][:2], cohort.training.task)).values():
        actions = {run: own for cohort in padded for run, own in zip(cohort.runs, cohort.actions_by_run, strict=True)}
        by_actions = grouped(actions, actions.__getitem__).values()
        unpadded = [cohort for runs in by_actions for cohort in split_into_cohorts(padded[0], runs, size)]
        cohorts += unpadded if all(cohort.runs in recorded for cohort in unpadded) else padded
    return replace(plan, cohorts=tuple(cohorts))


def refuse_changes_to_started_runs(
    folder: Path, plan: Plan, records: Sequence[CohortRecord], problems: Problems
) -> None:
    """Add a problem for each change to runs that have a checkpoint, or that another process is training."""
    planned = {(cohort.regime.name, cohort.algorithm.name): cohort for cohort in plan.cohorts}
    for record in records:
        cohort, checkpoints = planned.get((record.regime, record.algorithm)), Checkpoints(folder, record)
        changes = list(cohort.changes_since(record)) if cohort else []
        if changes and is_claimed(folder, runs_of(record)[0]):
            alternative = ""
        elif changes and checkpoints.files():
            alternative = f"Or delete the checkpoints in {checkpoints.folder.parent}."
        else:
            continue
        for cause in changes:
            problems.add(folder_conflict(folder, record.regime, cause, alternative))


def refuse_regrouping(
    folder: Path, planned_cohorts: Iterable[Cohort], records: Sequence[CohortRecord], problems: Problems
) -> None:
    """Add a problem for each started cohort that the plan would split or merge, since its runs share a checkpoint."""
    cohorts = {cohort.runs for cohort in planned_cohorts}
    planned = {run for runs in cohorts for run in runs}
    for record in records:
        runs, checkpoints = runs_of(record), Checkpoints(folder, record)
        if runs in cohorts or planned.isdisjoint(runs) or all(run_path(folder, run).exists() for run in runs):
            continue
        if checkpoints.files() or is_claimed(folder, runs[0]):
            cause = f"{describe_runs(runs)} have begun as one cohort, which trains and saves them together. "
            cause += "This study would group them differently."
            fix = f"finish them with the arguments that began them, or stop them and delete {checkpoints.folder}."
            problems.add(Problem(str(folder), cause, fix))


def _path(folder: Path) -> Path:
    return folder / WORK_FOLDER / "cohorts.json"
