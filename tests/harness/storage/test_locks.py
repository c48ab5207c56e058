"""On a file system without `flock`, a lock that a killed process left behind is reported, and not waited for."""

import errno
import fcntl
import os
import shutil

import digests
import pytest

import rl_regimes
from rl_regimes.harness.launch import job, workers
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.storage import locks
from rl_regimes.readers.study import read_study


@pytest.fixture(autouse=True)
def _without_flock(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "MARKER_WAIT_SECONDS", 0.1)


def leave_behind(folder, name):
    """As a process on another machine would."""
    (folder / "work/locks").mkdir(parents=True)
    (folder / "work/locks" / name).write_text("4321\nanother-node\n")


def test_the_planners_lock(tmp_path):
    leave_behind(tmp_path, "planning")
    with pytest.raises(rl_regimes.InputError, match=f"delete {tmp_path}/work/locks"), locks.planning_lock(tmp_path):
        pass


def test_a_runs_lock_and_the_advice_on_it(registry, tmp_path):
    registry.register(digests, "digests")
    study = {"algorithms": ["digest"], "regimes": ["control-low"], "tasks": ["CartPole-v1"], "seeds": 1, "steps": 9}
    (cohort,) = make_plan(read_study(None, study), registry).cohorts
    work = job.Job(cohort, tmp_path, frozenset(), 0, tensorboard=False)
    leave_behind(tmp_path, cohort.runs[0].stem)
    assert not workers._is_worth_waiting_for(work)
    (problem,) = job.run_job(work, lambda steps: None, lambda: False).problems
    assert f"delete {tmp_path}/work/locks" in problem.fix
    shutil.rmtree(tmp_path / "work/locks")
    assert (job.run_job(work, lambda steps: None, lambda: False), work.missing()) == (job.JobResult("done"), [])
