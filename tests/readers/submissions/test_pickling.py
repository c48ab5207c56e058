"""A submission survives pickling, and prints as one line."""

import pickle
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from builders import CORE, declared, measured, table
from crashes import with_failures

import rl_regimes


def without_baselines(folder, **options):
    draft = measured()
    draft.runs = draft.find(algorithm="mine")
    return rl_regimes.load(draft.write(folder), **options)


SOURCES = {
    "measured": lambda folder: rl_regimes.load(measured().write(folder)),
    "standard capacity": lambda folder: rl_regimes.load(declared().write(folder)),
    "failed run": lambda folder: rl_regimes.load(with_failures(folder, algorithm="mine", seed=4)),
    "borrows from a pack": lambda folder: without_baselines(folder, references="core-control"),
    "could borrow from a pack": without_baselines,
    "bundled": lambda folder: rl_regimes.load("yarats2021"),
    "frame": lambda folder: rl_regimes.load(pd.DataFrame(declared().rows), proposes="mine"),
    "arrays": lambda folder: rl_regimes.load({"a": [[1, 2]] * 3}, tasks=["pong", "alien"], normalised=False),
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_unpickled_submission_gives_the_same_report(tmp_path, source):
    submission = SOURCES[source](tmp_path)
    fresh = pickle.dumps(submission)
    report = rl_regimes.check(submission)
    after_a_check = pickle.dumps(submission)
    twice = pickle.dumps(pickle.loads(after_a_check))
    assert rl_regimes.check(pickle.loads(fresh)) == report
    assert rl_regimes.check(pickle.loads(twice)) == report
    assert ("Borrow from the pack core-control" in report.model_dump_json()) == (source == "could borrow from a pack")


def test_another_process_can_check_it_and_read_its_data_again(tmp_path):
    submission = rl_regimes.load(pd.DataFrame(declared().rows))
    code = "import pickle, sys, rl_regimes; loaded = pickle.load(sys.stdin.buffer); "
    code += "print(rl_regimes.check(loaded, proposes='mine').model_dump_json())"
    printed = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(submission), capture_output=True, check=True
    ).stdout
    assert printed.decode().strip() == rl_regimes.check(submission, proposes="mine").model_dump_json()


@pytest.mark.parametrize(
    ("tasks", "largest"),
    [
        (["pong"], "pong"),
        (["pong", "alien"], "alien"),
        (["breakout", "no such game"], "breakout"),
        (["no such game"], None),
        ([], None),
    ],
)
def test_the_standard_capacity_is_kept_for_tasks_that_were_not_run(tmp_path, registry, tasks, largest):
    submission = rl_regimes.load(table(tmp_path, "algorithm,task,score\na,pong,1"), regime="atari-100k")
    (benchmark,) = pickle.loads(pickle.dumps(submission)).benchmarks.values()
    spec = largest and registry.families["atari"].spec(largest, benchmark.regime.conditions)
    for name in CORE:
        expected = spec and registry.algorithms[name].standard_capacity(benchmark.regime, spec)
        assert benchmark.standard_capacity(name, iter(tasks)) == expected
    assert benchmark.standard_capacity("a", iter(tasks)) is None


def test_a_standard_capacity_that_raises_harms_only_those_who_ask_for_it(tmp_path, registry):
    calls = []

    def broken(regime, task):
        calls.append(task)
        raise ValueError("no such network")

    registry.algorithms["iqn"] = replace(registry.algorithms["iqn"], standard_capacity=broken)
    submission = rl_regimes.load(declared().write(tmp_path))
    assert calls == []  # Loading computes no capacity.
    benchmark = pickle.loads(pickle.dumps(submission)).benchmarks["control-low"]
    assert benchmark.standard_capacity("dqn", ["Acrobot-v1"]).parameters == 4803
    with pytest.raises(ValueError, match="no such network"):
        benchmark.standard_capacity("iqn", ["Acrobot-v1"])


def test_each_repr_is_one_short_line(tmp_path):
    submission = rl_regimes.load(measured().write(tmp_path / "two\nlines"))
    benchmark = submission.benchmarks["control-low"]
    assert [repr(each) for each in (submission, benchmark, benchmark.results[0])] == [
        rf"<Submission {tmp_path}/two\nlines: 8 algorithms, 160 results in control-low and control-high>",
        "<RegimeRuns control-low on control-2: 8 algorithms, 80 results>",
        "<Result dqn on CartPole-v1, seed 0 in control-low: score 67.39>",
    ]
