"""Reads the measured runs in a submission's folder, and the records of the runs that failed."""

from pathlib import Path

from rl_regimes.readers.files import checked_inside, read_text
from rl_regimes.schemas.base import M, parse
from rl_regimes.schemas.files.manifest import FAILURES_FOLDER, RUNS_FOLDER
from rl_regimes.schemas.files.run import FailedRun, Run
from rl_regimes.utils.errors import Problems


def run_files(folder: Path, kind: str = RUNS_FOLDER) -> list[Path]:
    found = checked_inside(folder, folder / kind, str(folder)).rglob("*.json")
    # macOS leaves metadata files, whose names start with a dot, beside copied files.
    return sorted((path for path in found if not path.name.startswith(".")), key=Path.as_posix)


def read_runs(folder: Path, problems: Problems) -> dict[Path, Run]:
    return _read(Run, folder, RUNS_FOLDER, problems)


def read_failures(folder: Path, problems: Problems) -> dict[Path, FailedRun]:
    return _read(FailedRun, folder, FAILURES_FOLDER, problems)


def _read(model: type[M], folder: Path, kind: str, problems: Problems) -> dict[Path, M]:
    records = {}
    with problems.gathered():
        for path in run_files(folder, kind):
            with problems.gathered():
                records[path] = parse(model, read_text(checked_inside(folder, path, str(folder))), str(path))
    return records
