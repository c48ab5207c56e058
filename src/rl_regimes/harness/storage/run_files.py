"""How runs and their failures are stored in a study's folder."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rl_regimes.harness.cohort import RunKey
from rl_regimes.schemas.files.manifest import FAILURES_FOLDER, LOGS_FOLDER, RUNS_FOLDER
from rl_regimes.schemas.files.run import RUN_FORMAT, FailedRun, Run
from rl_regimes.schemas.files.work import Fault
from rl_regimes.schemas.results.status import RunStatus
from rl_regimes.utils.errors import InputError, Problem

OTHER_FOLDER = "use the earlier value, or give the changed study a folder of its own with --out."


def key_of(run: Run | FailedRun | RunStatus) -> RunKey:
    return RunKey(run.regime, run.algorithm, run.task, run.seed)


def run_path(folder: Path, run: RunKey) -> Path:
    return folder / RUNS_FOLDER / f"{run.stem}.json"


def failure_path(folder: Path, run: RunKey) -> Path:
    return folder / FAILURES_FOLDER / f"{run.stem}.json"


def log_path(folder: Path, run: RunKey) -> Path:
    return folder / LOGS_FOLDER / f"{run.stem}.log"


def write_run(folder: Path, run: Run) -> None:
    write_atomically(run_path(folder, key_of(run)), run.model_dump_json(indent=1) + "\n")
    failure_path(folder, key_of(run)).unlink(missing_ok=True)


def write_failure(folder: Path, run: RunKey, fault: Fault) -> None:
    failed = FailedRun(format=RUN_FORMAT, **run._asdict(), cause=fault.cause)
    write_atomically(failure_path(folder, run), failed.model_dump_json(indent=1) + "\n")
    write_atomically(log_path(folder, run), fault.traceback)


def write_atomically(path: Path, text: str) -> None:
    with drafted(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def drafted(path: Path) -> Iterator[BinaryIO]:
    """The file is whole or absent, whenever the process dies."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def unwritable(path: Path, error: OSError) -> InputError:
    fix = "make room or choose another --out, then run the same command again."
    return InputError(Problem(str(path), f"it cannot be written ({error.strerror}).", fix))
