"""The cohorts that a folder's studies have planned. A resume forms the same ones, whatever device it finds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rl_regimes.harness.cohort import Cohort, named, runs_of
from rl_regimes.harness.planning.plan import Plan, in_cohorts
from rl_regimes.harness.storage.locks import is_claimed
from rl_regimes.harness.storage.run_files import OTHER_FOLDER, run_path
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
        first = error.problems[0]
        raise InputError(replace(first, fix="upgrade rl-regimes or delete it; finished runs are kept.")) from None


def write_cohort_index(folder: Path, earlier: Sequence[CohortRecord], cohorts: Sequence[Cohort]) -> None:
    planned = {run for cohort in cohorts for run in cohort.runs}
    kept = [record for record in earlier if planned.isdisjoint(runs_of(record))]
    records = sorted([*kept, *(cohort.record for cohort in cohorts)], key=runs_of)
    write_file(_path(folder), CohortIndex(format=WORK_FORMAT, cohorts=tuple(records)).model_dump_json() + "\n")


def as_recorded(plan: Plan, roster: Sequence[CohortRecord]) -> Plan:
    """The recorded cohorts that lie within the plan, and new ones of the remaining runs."""
    if size := plan.outline.study.cohort_size:
        return _unpadded_if_recorded(plan, roster, size)
    home = {run: cohort for cohort in plan.cohorts for run in cohort.runs}
    place = {run: index for index, run in enumerate(home)}
    cohorts = []
    for runs in map(runs_of, roster):
        if all(run in home and home[run].training.task == home[runs[0]].training.task for run in runs):
            cohorts.append(replace(home[runs[0]], runs=runs))
            for run in runs:
                del home[run]
    for runs_left in grouped(home, lambda run: (*run[:2], home[run].training.task)).values():
        cohorts += in_cohorts(home[runs_left[0]], runs_left)
    return replace(plan, cohorts=tuple(sorted(cohorts, key=lambda cohort: place[cohort.runs[0]])))


def _unpadded_if_recorded(plan: Plan, roster: Sequence[CohortRecord], size: int) -> Plan:
    """A folder that was planned before an algorithm padded action sets keeps the cohorts that this size gave then."""
    if not roster:
        return plan
    recorded, cohorts = set(map(runs_of, roster)), list[Cohort]()
    for padded in grouped(plan.cohorts, lambda each: (*each.runs[0][:2], each.training.task)).values():
        actions = {run: own for each in padded for run, own in zip(each.runs, each.actions_by_run, strict=True)}
        by_actions = grouped(actions, actions.__getitem__).values()
        unpadded = [cohort for runs in by_actions for cohort in in_cohorts(padded[0], runs, size)]
        cohorts += unpadded if all(each.runs in recorded for each in unpadded) else padded
    return replace(plan, cohorts=tuple(cohorts))


def refuse_changes_under_way(folder: Path, plan: Plan, roster: Sequence[CohortRecord], problems: Problems) -> None:
    """What has begun, here or in another process, binds a study as a finished run does."""
    planned = {(each.regime.name, each.algorithm.name): each for each in plan.cohorts}
    for record in roster:
        cohort, checkpoints = planned.get((record.regime, record.algorithm)), Checkpoints(folder, record)
        changes = list(cohort.changes_since(record)) if cohort else []
        if changes and is_claimed(folder, runs_of(record)[0]):
            fix = OTHER_FOLDER
        elif changes and checkpoints.files():
            fix = f"{OTHER_FOLDER} Or delete the checkpoints in {checkpoints.folder.parent}."
        else:
            continue
        for cause in changes:
            problems.add(Problem(f"{folder}: {record.regime}", cause, fix))


def refuse_regrouping(
    folder: Path, planned_cohorts: Iterable[Cohort], roster: Sequence[CohortRecord], problems: Problems
) -> None:
    """Runs that have begun together can only go on together."""
    cohorts = {cohort.runs for cohort in planned_cohorts}
    planned = {run for runs in cohorts for run in runs}
    for record in roster:
        runs, checkpoints = runs_of(record), Checkpoints(folder, record)
        if runs in cohorts or planned.isdisjoint(runs) or all(run_path(folder, run).exists() for run in runs):
            continue
        if checkpoints.files() or is_claimed(folder, runs[0]):
            cause = f"{named(runs)} have begun as one cohort, and this study would group them otherwise."
            fix = f"finish them with the command that began them, or stop it and delete {checkpoints.folder}."
            problems.add(Problem(str(folder), cause, fix))


def _path(folder: Path) -> Path:
    return folder / WORK_FOLDER / "cohorts.json"
