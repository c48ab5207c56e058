"""Checkpoints: a study that is stopped, however rudely, ends as an unbroken one does."""

import errno
import itertools
import json
import os
import re
import signal
import time

import digests
import loky
import psutil
import pytest
from studies import DIGEST, checkpoints, finish, launch, results, wait_until

from rl_regimes.harness.launch import job
from rl_regimes.harness.launch.workers import WORKER_ENVIRONMENT
from rl_regimes.harness.planning import plan
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training import environment
from rl_regimes.harness.training.checkpoints import clear_finished_checkpoints
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.files.run import Device, Provider


@pytest.fixture
def attempt(registry):
    """Trains one cohort in this process. It is told to stop at the given step, of training or of evaluation."""
    registry.register(digests, "digests")

    def train(folder, stop_at=None, every_seconds=1000, **changes):
        usual = {"algorithms": ["digest"], "regimes": ["control-low"], "tasks": ["CartPole-v1"], "seeds": 2}
        (cohort,) = make_plan(read_study(None, usual | {"steps": 600} | changes), registry).cohorts
        steps = itertools.count(1)
        work = job.Job(cohort, folder, frozenset(), every_seconds, tensorboard=False)
        return job.run_job(work, lambda steps: None, lambda: next(steps) == stop_at)

    return train


@pytest.fixture
def unbroken(attempt, tmp_path):
    attempt(tmp_path / "unbroken")
    return results(tmp_path / "unbroken")


@pytest.mark.parametrize("stops", [[1], [499], [500], [503], [100, 100, 100, 310]])
def test_a_resume_is_exact_around_an_evaluation(attempt, unbroken, tmp_path, capsys, stops):
    assert [attempt(tmp_path, stop).kind for stop in stops] == ["stopped"] * len(stops)
    assert attempt(tmp_path) == job.JobResult("done")
    assert capsys.readouterr().err.count("Resuming") == len(stops)
    assert results(tmp_path) == unbroken
    assert not checkpoints(tmp_path)


def test_a_resume_is_exact_on_atari_with_sticky_actions_and_across_a_reseeding(attempt, tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "RESEED_AFTER_STEPS", 250)  # A game of random Breakout is about 180 steps.
    study = {"regimes": ["atari-100k"], "tasks": ["breakout"], "seeds": 1, "eval_episodes": 1, "steps": 800}
    study["conditions"] = {"sticky_action_probability": 0.25}
    attempt(tmp_path / "unbroken", **study)
    for stop in (240, 500):
        attempt(tmp_path, stop, **study)
    assert checkpoints(tmp_path)[-1].stem == "740"
    attempt(tmp_path, **study)
    assert results(tmp_path) == results(tmp_path / "unbroken")


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage", [flip_a_byte, lambda path: os.truncate(path, 200), lambda path: os.truncate(path, 0)]
)
@pytest.mark.parametrize(("damaged", "fallback"), [(1, "the one at step 100"), (2, "the start")])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(
    attempt, unbroken, tmp_path, capsys, damage, damaged, fallback
):
    for stop in (50, 50, 100):
        attempt(tmp_path, stop)
    assert [path.stem for path in checkpoints(tmp_path)] == ["100", "200"]
    for path in checkpoints(tmp_path)[-damaged:]:
        damage(path)
    attempt(tmp_path)
    said = capsys.readouterr().err
    assert "200.zip is damaged" in said
    assert f"Going back to {fallback}." in said
    assert results(tmp_path) == unbroken


@pytest.fixture
def remembering(monkeypatch):
    """The digest, with checkpoints that share its last 120 steps. Gives the stretches that it was restored from."""
    given = []

    def save_since(self, step, file, experience):
        self.save(file)
        experience.write(f"{step}-{self.steps}".encode())
        return self.steps - 120

    def restore_from(self, file, experience):
        self.restore(file)
        given[:] = [each.read().decode() for each in experience]
        self.steps = int(given[-1].split("-")[1])

    def step(self, feedback, usual=digests.Digest.step):
        self.steps += 1
        return usual(self, feedback)

    for name, value in {"save_since": save_since, "restore_from": restore_from, "step": step, "steps": 0}.items():
        monkeypatch.setattr(digests.Digest, name, value, raising=False)
    return given


def stretches(folder):
    return {path.stem: path for path in folder.glob("work/checkpoints/*/*.experience")}


def test_checkpoints_share_experience_and_drop_what_is_forgotten(attempt, unbroken, remembering, tmp_path):
    for _ in range(6):
        attempt(tmp_path, 50)
    # The checkpoint at 250 needs the steps after 130, and that at 300 those after 180.
    assert remembering == ["100-150", "150-200", "200-250"]
    assert set(stretches(tmp_path)) == {"100-150", "150-200", "200-250", "250-300"}
    attempt(tmp_path)
    assert remembering == ["150-200", "200-250", "250-300"]
    assert results(tmp_path) == unbroken
    assert not stretches(tmp_path)


@pytest.mark.usefixtures("remembering")
@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 60), os.remove])
@pytest.mark.parametrize(("stretch", "fallback"), [("50-100", "the one at step 50"), ("0-50", "the start")])
def test_damaged_experience_spoils_the_checkpoints_that_need_it(
    attempt, unbroken, tmp_path, capsys, damage, stretch, fallback
):
    for _ in range(2):
        attempt(tmp_path, 50)
    damage(stretches(tmp_path)[stretch])
    attempt(tmp_path)
    said = capsys.readouterr().err
    assert f"100.zip is damaged (in {stretch}.experience" in said
    assert f"Going back to {fallback}." in said
    assert results(tmp_path) == unbroken


def test_a_checkpoint_that_is_spoilt_during_training_does_not_spoil_later_ones(
    attempt, unbroken, remembering, tmp_path, monkeypatch
):
    def spoiling(self, trainer, save=job.Checkpoints.save):
        save(self, trainer)
        if trainer.steps == 8:
            os.truncate(self.files()[0], 10)

    monkeypatch.setattr(job.Checkpoints, "save", spoiling)
    attempt(tmp_path, 11, every_seconds=1e-9)
    attempt(tmp_path)
    assert remembering == ["0-9", "9-10", "10-11"]
    assert results(tmp_path) == unbroken


def test_a_sound_checkpoint_that_cannot_be_resumed_is_kept(attempt, tmp_path, monkeypatch):
    attempt(tmp_path, 50)
    monkeypatch.setattr(digests.Digest, "restore", lambda self, file: 1 / 0)
    (problem,) = attempt(tmp_path).problems
    assert "cannot be resumed: ZeroDivisionError" in problem.cause
    assert len(checkpoints(tmp_path)) == 1


def test_a_checkpoint_from_other_code_or_another_device_is_pointed_out_and_recorded(
    attempt, tmp_path, capsys, monkeypatch
):
    attempt(tmp_path, 50)
    attempt(tmp_path, 50)
    assert "Warning" not in capsys.readouterr().err
    monkeypatch.setattr(plan, "providers_of", lambda *_: {"algorithm": Provider(distribution="edited.py")})
    attempt(tmp_path, 50)
    assert re.search("Warning: that checkpoint is from digests .* this is edited.py", capsys.readouterr().err)
    monkeypatch.setattr(digests, "this_cpu", lambda: Device(kind="gpu", name="a card"))
    attempt(tmp_path)
    for run in results(tmp_path).values():
        assert run["device"]["name"] == "a card"
        earlier = r"to step 100, digests on the cpu .*; to step 150, edited.py on the cpu .*"
        assert re.fullmatch(earlier, run["arithmetic"]["resumed_from"])


@pytest.mark.parametrize("failing", [1, 2], ids=["one run", "both runs"])
def test_a_passing_fault_costs_only_the_steps_since_the_last_sound_checkpoint(
    attempt, unbroken, tmp_path, monkeypatch, failing
):
    def faulty(self, action, send=environment.TrainingEnvironment.send):
        if self._run.seed < failing and self.frames == 70:
            raise MemoryError
        send(self, action)

    attempt(tmp_path, 50)
    with monkeypatch.context() as patch:
        patch.setattr(environment.TrainingEnvironment, "send", faulty)
        attempt(tmp_path, 50)
        assert len(attempt(tmp_path).failures) == failing
    assert [path.stem for path in checkpoints(tmp_path)] == ["50"]
    attempt(tmp_path)
    assert results(tmp_path) == unbroken


def test_a_full_disk_loses_neither_a_checkpoint_nor_a_finished_run(attempt, unbroken, tmp_path, capsys, monkeypatch):
    out, fsync = tmp_path / "out", os.fsync

    def full(descriptor):
        if any(os.path.samestat(os.fstat(descriptor), draft.stat()) for draft in out.rglob(".*.tmp")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    attempt(out, 50)
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    attempt(out, 50)
    assert "No checkpoint at step 100" in capsys.readouterr().err
    problems = attempt(out).problems
    assert [problem.cause for problem in problems] == ["this path cannot be written (No space left on device)."] * 2
    (refuge,) = tmp_path.glob("rl-regimes-*")
    assert str(refuge) in problems[0].fix
    assert results(refuge) == unbroken
    assert [path.stem for path in checkpoints(out)] == ["50"]
    assert not list(out.rglob(".*.tmp"))


def test_checkpoints_go_once_their_runs_have_finished_in_other_cohorts(attempt, tmp_path):
    attempt(tmp_path, 50)
    attempt(tmp_path, seeds=1)
    clear_finished_checkpoints(tmp_path)
    assert checkpoints(tmp_path)
    attempt(tmp_path, seeds=3, cohort_size=3)
    clear_finished_checkpoints(tmp_path)
    assert not checkpoints(tmp_path)


def test_a_worker_that_has_grown_is_still_the_one_that_is_told_to_stop():
    def grow():
        time.sleep(1.1)  # loky looks once a second.
        loky.hoard = b"1" * 400_000_000
        return os.getpid()

    with loky.ProcessPoolExecutor(1, env=WORKER_ENVIRONMENT) as pool:
        assert len({pool.submit(each).result() for each in (os.getpid, grow, os.getpid)}) == 1


def states(regimes, folder):
    return [
        (run["state"], run["steps"]) for run in json.loads(regimes("status", folder, "--format", "json").stdout)["runs"]
    ]


@pytest.mark.slow
def test_sigterm_and_a_killed_worker(regimes, registry, tmp_path):
    study = ["run", *DIGEST, "--seeds", 3, "--steps", 600, "--set", "step_seconds=0.004", "--jobs", 1, "--out"]
    process = launch(*study, tmp_path)
    wait_until(lambda: any(path.read_text() for path in tmp_path.glob("work/running/*")))
    os.killpg(process.pid, signal.SIGSTOP)  # So that it cannot finish while it is looked at.
    under_way = [state for state, _ in states(regimes, tmp_path)]
    process.send_signal(signal.SIGTERM)
    os.killpg(process.pid, signal.SIGCONT)
    assert under_way == ["running", "running", "waiting"]
    assert ("Finished runs are kept" in process.communicate()[1], process.returncode) == (True, 143)
    (saved,) = checkpoints(tmp_path)
    assert states(regimes, tmp_path) == [("paused", int(saved.stem))] * 2 + [("waiting", 0)]
    changed = regimes(*study, tmp_path, "--set", "step_seconds=0")
    assert (changed.exit_code, "step_seconds is 0.004 in this folder" in changed.stderr) == (2, True)
    narrower = regimes(*study, tmp_path, "--seeds", 1)
    assert (narrower.exit_code, "seeds 0 and 1 have begun as one cohort" in narrower.stderr) == (2, True)

    process = launch(*study, tmp_path)
    wait_until(lambda: list(tmp_path.glob("work/running/*")))
    (worker,) = (each for each in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(each.cmdline()))
    worker.kill()
    assert ("seeds 0 and 1 failed: its worker died" in process.communicate()[1], process.returncode) == (True, 1)
    shown = regimes("status", tmp_path)
    assert (shown.exit_code, "its worker died" in shown.stdout, "1 of 3 runs done" in shown.stdout) == (1, True, True)

    assert f"from step {saved.stem}" in finish(launch(*study, tmp_path))
    assert states(regimes, tmp_path) == [("done", 600)] * 3
    finish(launch(*study, tmp_path / "unbroken"))
    assert results(tmp_path) == results(tmp_path / "unbroken")
