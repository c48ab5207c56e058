"""Locks that keep two processes from training or writing the same run. A lock is released when its process ends.

Where the file system has no `flock`, a lock is a marker file, which a killed process leaves behind. Nothing waits
long for such a lock.
"""

import errno
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rl_regimes.harness.cohort import RunKey
from rl_regimes.schemas.files.work import WORK_FOLDER
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import unwritable, write_file

MARKER_WAIT_SECONDS = 120
"""How long to wait for another process to finish planning, on a file system without `flock`."""


class BusyError(Exception):
    """Another process is training one of these runs. The argument is the path of its lock."""


@contextmanager
def planning_lock(folder: Path) -> Iterator[None]:
    """Hold the lock under which the manifest and the cohort index are read and rewritten."""
    if not (ignored := folder / WORK_FOLDER / ".gitignore").exists():
        write_file(ignored, "*\n")
    with ExitStack() as held:
        try:
            held.enter_context(_lock(folder, "planning").acquire(-1 if has_flock(folder) else MARKER_WAIT_SECONDS))
        except Timeout as timeout:
            raise stale_lock_error(timeout.lock_file) from None
        except OSError as error:
            raise unwritable(folder / WORK_FOLDER, error.strerror) from None
        yield


@contextmanager
def claimed(folder: Path, runs: Iterable[RunKey]) -> Iterator[None]:
    """Hold the lock of each run, or raise `BusyError` at once if another process holds one."""
    with ExitStack() as held:
        try:
            for run in sorted(runs):
                held.enter_context(_lock(folder, run.stem).acquire(blocking=False))
        except Timeout as timeout:
            raise BusyError(timeout.lock_file) from None
        except OSError as error:
            raise unwritable(folder / WORK_FOLDER, error.strerror) from None
        yield


def is_claimed(folder: Path, run: RunKey) -> bool:
    if not Path(_lock(folder, run.stem).lock_file).exists():
        return False
    try:
        with claimed(folder, [run]):
            return False
    except BusyError:
        return True


def has_flock(folder: Path) -> bool:
    """Return whether locks in this folder are released when their process ends, as they always are on Windows."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder / WORK_FOLDER) as probe:
            fcntl.flock(probe, fcntl.LOCK_EX)
    except OSError as error:
        return error.errno != errno.ENOSYS
    return True


def stale_lock_error(lock_file: str) -> InputError:
    cause = "this lock is taken. The file system has no flock, so a killed process may have left the lock behind."
    fix = f"if no other process is using the folder, delete {Path(lock_file).parent} and try again."
    return InputError(Problem(lock_file, cause, fix))


def _lock(folder: Path, name: str) -> BaseFileLock:
    return FileLock(folder / WORK_FOLDER / "locks" / name)
