"""Emulators in processes of their own play exactly as they do in the worker."""

import itertools
import os
from dataclasses import replace

import digests
import psutil
import pytest
import toys
from studies import results

from rl_regimes.harness import job
from rl_regimes.harness.emulator_processes import emulated_on
from rl_regimes.harness.plan import make_plan
from rl_regimes.readers.study import read_study


def planned(registry, plugin, **study):
    registry.register(plugin, plugin.__name__)
    (cohort,) = make_plan(read_study(None, study), registry).cohorts
    return cohort


def toy_cohort(registry):
    class Telling(toys.Corridor):
        """Pays the id of its process. Action 2 is a fault, and action 3 its process's death."""

        def receive(self):
            if self.action == 3:
                os._exit(1)
            return super().receive()._replace(reward=os.getpid() + 0 / (2 - self.action))

    cohort = planned(registry, toys, algorithms=["steady"], regimes=["toy-low"], tasks=["long"], seeds=4)
    return replace(cohort, family=replace(cohort.family, make=Telling, thread_safe=True))


def made(cohort, number):
    environments = [cohort.family.make("long", cohort.regime.conditions) for _ in range(number)]
    assert [each.reset(0).tolist() for each in environments] == [[2000]] * number
    return environments


@pytest.mark.slow
def test_a_cohort_on_atari_ends_the_same_across_a_resume(registry, tmp_path):
    conditions = {"sticky_action_probability": 0.25, "max_episode_frames": 200}
    study = {"algorithms": ["digest"], "regimes": ["atari-100k"], "tasks": ["pong", "qbert"], "conditions": conditions}
    cohort, pulses = planned(registry, digests, **study, seeds=1, steps=120, eval_episodes=12), itertools.count(1)

    def train(folder, cores, stopping=lambda: False):
        return job.do(job.Job(cohort, folder, frozenset(), 1000, False, cores=cores), lambda steps: None, stopping).kind

    assert train(tmp_path / "apart", 2, lambda: next(pulses) == 70) == "stopped"
    assert train(tmp_path / "apart", 2) == train(tmp_path / "within", 1) == "done"
    assert results(tmp_path / "apart") == results(tmp_path / "within")


def test_each_core_gets_a_process_that_ends_with_the_cohort(registry):
    with emulated_on(3, toy_cohort(registry)) as cohort:
        environments = made(cohort, 6)
        for each in environments:
            each.send(0)
        processes = [int(each.receive().reward) for each in environments]
    assert sorted(map(processes.count, set(processes) - {os.getpid()})) == [2, 2, 2]
    assert not any(map(psutil.pid_exists, processes))


def test_a_fault_costs_one_environment_and_a_death_those_of_its_process(registry):
    with emulated_on(2, toy_cohort(registry)) as cohort:
        faulty, bystander, neighbour = made(cohort, 3)
        for each, action in ((faulty, 2), (bystander, 0), (neighbour, 0)):
            each.send(action)
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            faulty.receive()
        assert bystander.receive().observation.tolist() == neighbour.receive().observation.tolist() == [1999]
        for _ in ("as it dies", "and afterwards"):
            neighbour.send(3)
            bystander.send(0)
            with pytest.raises(RuntimeError, match="process died"):
                neighbour.receive()
            assert not bystander.receive().terminated
