"""A Python caller is told which keyword to change, and a user of the command which flag."""

import re
import shutil
import signal
from dataclasses import replace

import digests
import pytest
import toys
from loans import TOY, complete

import rl_regimes
from rl_regimes import InputError
from rl_regimes.harness.launch import slurm
from rl_regimes.harness.planning import devices, resources
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.readers.study import read_study
from rl_regimes.utils.errors import Problem

STUDY = {"algorithms": ["digest"], "regimes": ["toy-low"], "tasks": ["short"], "seeds": 4}
GB = 10**9


@pytest.fixture(autouse=True)
def _small_machine(registry, monkeypatch, tmp_path):
    registry.register(toys, "toys")
    registry.register(digests, "digests")
    usage = shutil.disk_usage(tmp_path)._replace(free=11 * GB)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(resources, "memory_bytes", lambda: 10 * GB)
    monkeypatch.setattr(devices, "visible_card", lambda: None)


def cohorts(registry):
    return make_plan(read_study(None, STUDY), registry).cohorts


def assert_names(error, keyword, flag):
    assert keyword in str(error)
    assert not re.search("--[a-z]", str(error))
    assert flag in error.for_command_line()
    assert keyword not in error.for_command_line()


@pytest.mark.parametrize(
    ("changes", "keyword", "flag"),
    [
        ({"regimes": None}, '`regimes="NAME"`', "--regime NAME"),
        ({"suite": "corridors"}, "other: remove `suite` or `tasks`", "remove --suite or --task"),
        ({"settings": {"eval_epsilon": 0.1}}, '`conditions={"eval_epsilon": 0.1}`', "--condition eval_epsilon=0.1"),
        ({"conditions": {"eval_episodes": 3}}, "`eval_episodes=3`", "--eval-episodes 3"),
        ({"settings": {"bytes_per_run": 6 * GB}}, "`cohort_size`", "--cohort-size"),
        ({"settings": {"bytes_per_run": 3 * GB}, "jobs": 2}, "lower `jobs`", "lower --jobs"),
        ({"settings": {"bytes_per_run": 3 * GB}, "jobs": 1}, "`checkpoint_minutes=0`", "--checkpoint-minutes 0"),
    ],
)
def test_run(tmp_path, changes, keyword, flag):
    with pytest.raises(InputError) as refusal:
        rl_regimes.run(out=tmp_path, **STUDY | changes)
    assert_names(refusal.value, keyword, flag)


def test_a_gpu_that_is_missing_or_shared(registry, tmp_path):
    planned = cohorts(registry)
    assert_names(InputError(*devices.device_problems(planned, "gpu")), '`device="cpu"`', "--device cpu")
    small = replace(planned[0].resources, device_bytes=3 * GB, device_bytes_per_run=GB)
    crowded = [replace(cohort, resources=small) for cohort in planned]
    problems = resources.resource_problems(crowded, 2, tmp_path, checkpoints=False)
    assert_names(InputError(*problems), "lower `jobs`", "lower --jobs")


@pytest.mark.parametrize(
    "call",
    [
        lambda out: rl_regimes.run(out=out, conditions={"eval_epsilon": 0.5}, **STUDY),
        lambda out: complete(rl_regimes.lend("mine", out=out, conditions={"eval_epsilon": 0.5}, **TOY)),
        lambda out: complete(rl_regimes.lend("mine", out=out, settings={}, **TOY)),
    ],
)
def test_a_study_that_contradicts_its_folder(tmp_path, call):
    complete(rl_regimes.lend("mine", out=tmp_path, settings={"rate": 1}, **TOY))
    with pytest.raises(InputError) as refusal:
        call(tmp_path)
    assert_names(refusal.value, "`out=`", "--out")


def test_lend_gives_both_numbers_of_episodes(tmp_path):
    with pytest.raises(InputError, match="found 3, but toy-low evaluates on 12 episodes") as refusal:
        rl_regimes.lend("mine", out=tmp_path, conditions={"eval_episodes": 3}, **TOY)
    assert_names(refusal.value, "`eval_episodes=3`", "--eval-episodes 3")


@pytest.mark.parametrize(
    ("text", "keyword", "flag"),
    [
        ("", '`regimes="NAME"`', "--regime NAME"),
        ('regimes = ["toy-low"]\nsettings = { noop_max = 3 }', '`conditions={"noop_max": 3}`', "--condition noop_max"),
        (
            f'regimes = ["toy-low"]\nreferences = [{{ sha256 = "{"0" * 64}", path = "a" }}]',
            "`references=`",
            "--reference",
        ),
    ],
)
def test_check_and_the_command(tmp_path, regimes, text, keyword, flag):
    (study := tmp_path / "study.toml").write_text(f'protocol = "1.0"\n{text}')
    with pytest.raises(InputError) as refusal:
        rl_regimes.check(study)
    assert_names(refusal.value, keyword, flag)
    assert regimes("check", study).stderr == f"{refusal.value.for_command_line()}\n"


def test_a_printed_warning_serves_both(registry, monkeypatch):
    planned = cohorts(registry)
    monkeypatch.setattr(devices, "visible_card", lambda: "Toy H1")
    assert '--device cpu (in Python, `device="cpu"`)' in devices.unused_card_warning(planned, "auto")


def test_a_slurm_task_names_flags(monkeypatch):
    def refused(shard, stop):
        raise InputError(Problem("jobs", "too many.", "lower `jobs`.", "lower --jobs."))

    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    with pytest.raises(SystemExit, match="Fix: lower --jobs"):
        slurm._Task(refused, (1, 1))()
