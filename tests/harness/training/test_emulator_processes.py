"""Emulators in processes of their own play exactly as they do in the worker."""

import itertools
import os
from dataclasses import replace

import digests
import psutil
import pytest
import toys
from studies import checkpoints, results

from rl_regimes.harness.launch import job
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training import emulator_processes
from rl_regimes.harness.training.emulator_processes import with_emulator_processes
from rl_regimes.harness.training.failures import EmulatorsLostError
from rl_regimes.readers.study import read_study


def planned(registry, plugin, **study):
    registry.register(plugin, plugin.__name__)
    (cohort,) = make_plan(read_study(None, study), registry).cohorts
    return cohort


def toy_cohort(registry):
    class Telling(toys.Corridor):
        """Pays the id of its process. Action 2 is a fault, action 3 its process's death, and action 4 is refused."""

        def send(self, action):
            if action == 4:
                raise ValueError("no such action")
            super().send(action)

        def receive(self):
            if self.action == 3:
                os._exit(1)
            return super().receive()._replace(reward=os.getpid() + 0 / (2 - self.action))

    cohort = planned(registry, toys, algorithms=["steady"], regimes=["toy-low"], tasks=["long"], seeds=4)
    return replace(cohort, family=replace(cohort.family, make=Telling, thread_safe=True, slow_to_make=True))


def made(cohort, number):
    environments = [cohort.family.make("long", cohort.regime.conditions) for _ in range(number)]
    assert [each.reset(0).tolist() for each in environments] == [[2000]] * number
    return environments


@pytest.mark.slow
def test_a_cohort_on_atari_ends_the_same_across_a_resume(registry, tmp_path):
    conditions = {"sticky_action_probability": 0.25, "max_episode_frames": 200}
    study = {"algorithms": ["digest"], "regimes": ["atari-100k"], "tasks": ["pong", "qbert"], "conditions": conditions}
    cohort, steps = planned(registry, digests, **study, seeds=1, steps=120, eval_episodes=12), itertools.count(1)

    def train(folder, cores, stopping=lambda: False):
        return job.run_job(
            job.Job(cohort, folder, frozenset(), 1000, False, cores=cores), lambda steps: None, stopping
        ).kind

    assert train(tmp_path / "apart", 2, lambda: next(steps) == 70) == "stopped"
    assert train(tmp_path / "apart", 2) == train(tmp_path / "within", 1) == "done"
    assert results(tmp_path / "apart") == results(tmp_path / "within")


def test_each_core_gets_a_process_that_ends_with_the_cohort(registry):
    with with_emulator_processes(3, toy_cohort(registry)) as cohort:
        environments = made(cohort, 6)
        for each in environments:
            each.send(0)
        processes = [int(each.receive().reward) for each in environments]
    assert sorted(map(processes.count, set(processes) - {os.getpid()})) == [2, 2, 2]
    assert not any(map(psutil.pid_exists, processes))


def test_the_processes_outlast_a_signal_to_stop_and_leave_no_file(registry, tmp_path, monkeypatch):
    def signalled(*arguments, start=emulator_processes._Process):
        before, process = set(psutil.Process().children()), start(*arguments)
        for child in set(psutil.Process().children()) - before:
            child.terminate()  # Long before it has imported anything.
        return process

    monkeypatch.setattr(emulator_processes, "_Process", signalled)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with with_emulator_processes(2, toy_cohort(registry)) as cohort:
        made(cohort, 2)
        assert not list(tmp_path.glob("rl-regimes-*"))


@pytest.mark.parametrize(("fault", "error"), [(2, "ZeroDivisionError"), (4, "no such action")])
def test_a_fault_costs_one_environment_and_a_death_stops_the_cohort(registry, fault, error):
    with with_emulator_processes(2, toy_cohort(registry)) as cohort:
        faulty, bystander, neighbour = made(cohort, 3)
        for each, action in ((faulty, fault), (bystander, 0), (neighbour, 0)):
            each.send(action)
        with pytest.raises(RuntimeError, match=error):
            faulty.receive()
        assert bystander.receive().observation.tolist() == neighbour.receive().observation.tolist() == [1999]
        neighbour.send(3)
        with pytest.raises(EmulatorsLostError):
            neighbour.receive()
        with pytest.raises(EmulatorsLostError):
            faulty.reset(0)


def test_the_death_of_a_process_keeps_the_checkpoints(registry, tmp_path):
    registry.register(toys, "toys")
    cohort = planned(registry, digests, algorithms=["digest"], regimes=["toy-low"], tasks=["long"], seeds=2)
    cohort = replace(cohort, family=replace(cohort.family, thread_safe=True, slow_to_make=True))
    before, steps = set(psutil.Process().children()), itertools.count(1)

    def kill_one_at_step_5():
        if next(steps) == 5:
            max(set(psutil.Process().children()) - before, key=lambda each: each.pid).kill()
        return False

    result = job.run_job(
        job.Job(cohort, tmp_path, frozenset(), 1e-9, False, cores=2), lambda steps: None, kill_one_at_step_5
    )
    assert [emulator_processes.DIED in cause for cause in result.failures.values()] == [True] * 2
    assert len(checkpoints(tmp_path)) == 2
