"""Finds the state of each run in a folder. A run is running only if it is locked, so a killed one never looks alive."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rl_regimes.harness.cohort import runs_of
from rl_regimes.harness.launch.job import heartbeat_path
from rl_regimes.harness.planning.cohort_index import read_cohort_index
from rl_regimes.harness.storage.halving import records_with_halves
from rl_regimes.harness.storage.locks import is_claimed
from rl_regimes.harness.storage.run_files import key_of, log_path
from rl_regimes.harness.training.checkpoints import Checkpoints
from rl_regimes.readers.submissions.runs import read_failures, read_runs
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.files.work import CohortRecord
from rl_regimes.schemas.results.status import RunStatus, Status
from rl_regimes.utils.errors import InputError, Problem, Problems


def status_of(folder: Path) -> Status:
    if not (folder / MANIFEST_NAME).is_file():
        cause = f"this folder has no {MANIFEST_NAME}, so no study has started in it."
        raise InputError(Problem(str(folder), cause, "name the --out folder of a study."))
    problems = Problems()
    cohorts = records_with_halves(folder, read_cohort_index(folder))
    statuses = {key_of(run): run for record in cohorts for run in _unfinished(folder, record)}
    for failed in read_failures(folder, problems).values():
        key = key_of(failed)
        known = statuses.get(key) or RunStatus(**key._asdict(), state="waiting", steps=0, budget_steps=None)
        if known.state != "running":
            update = {"state": "failed", "cause": failed.cause, "log": str(log_path(folder, key))}
            statuses[key] = known.model_copy(update=update)
    for run in read_runs(folder, problems).values():
        steps = run.train_steps
        statuses[key_of(run)] = RunStatus(**key_of(run)._asdict(), state="done", steps=steps, budget_steps=steps)
    problems.raise_any()
    return Status(runs=tuple(statuses[key] for key in sorted(statuses)))


def _unfinished(folder: Path, record: CohortRecord) -> Iterator[RunStatus]:
    steps, host = Checkpoints(folder, record).steps(), None
    if running := is_claimed(folder, runs_of(record)[0]):
        with suppress(OSError, ValueError):  # The heartbeat file may be missing or half written.
            beat, host = heartbeat_path(folder, record).read_text().split(maxsplit=1)
            steps = int(beat)
    for run in runs_of(record):
        yield RunStatus(
            **run._asdict(),
            state="running" if running else "paused" if steps else "waiting",
            steps=steps,
            budget_steps=record.steps,
            host=host,
        )
