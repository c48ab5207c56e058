"""The harness, through the public `run`, with the toy plugin."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import toys
from builders import episode_seed, table

import rl_regimes
from rl_regimes.api import registration
from rl_regimes.harness.training.records import library_versions
from rl_regimes.schemas.files.run import unpack_actions

# A process that was started in the background inherits an ignored SIGINT.
INTERRUPTIBLE = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); from rl_regimes.cli import main; main()"
)


@pytest.fixture(autouse=True)
def _toys(registry):
    registry.register(toys, "toys")


def run(out, **changes):
    return rl_regimes.run(out=out, **{"algorithms": "steady", "regimes": "toy-low", "seeds": 2, "jobs": 1} | changes)


def records(folder):
    return [json.loads(path.read_text()) for path in sorted((folder / "runs").glob("*.json"))]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in (folder / "runs").iterdir()}


def test_the_budget_is_counted_and_the_policy_is_evaluated_along_the_way(tmp_path):
    run(tmp_path, tasks="short", seeds=1, settings={"fault": "counts"})
    (record,) = records(tmp_path)
    assert (record["train_steps"], record["train_frames"]) == (25, 50)
    assert (record["settings"], record["changed_settings"]) == ({"action": 1, "fault": "counts"}, ["fault"])
    assert {"python", "rl-regimes", "ale-py"} <= set(record["versions"])
    # Four steps of action 11 % 4, 22 % 4 and 25 % 4.
    curve = [(each["step"], [episode["score"] for episode in each["episodes"]]) for each in record["evaluations"]]
    assert curve == [(11, [12, 12]), (22, [8, 8]), (25, [4] * 12)]
    assert unpack_actions(record["evaluations"][-1]["episodes"][0]["actions"]) == [1, 1, 1, 1]
    assert record["evaluations"][0]["episodes"][0]["actions"] is None


def test_every_episode_has_its_seed_and_is_played_out_however_long_it_is(tmp_path):
    run(tmp_path, tasks="uneven")
    for record in records(tmp_path):
        seeds = [episode_seed("uneven", record["seed"], 25, index) for index in range(12)]
        expected = [(seed, 9 if seed % 2 else 1) for seed in seeds]
        assert [(each["seed"], each["score"]) for each in record["evaluations"][-1]["episodes"]] == expected


@pytest.mark.parametrize("seeds", [1, 3])
def test_each_episode_gets_the_action_for_its_own_observation(tmp_path, seeds):
    run(tmp_path, tasks="uneven", seeds=seeds, settings={"fault": "echoes"})
    episodes = [episode for record in records(tmp_path) for episode in record["evaluations"][-1]["episodes"]]
    assert {tuple(unpack_actions(each["actions"])) for each in episodes} == {(1,), (1, 0, 3, 2, 1, 0, 3, 2, 1)}


def test_the_evaluation_epsilon_draws_among_all_actions(tmp_path):
    study = table(tmp_path, 'protocol = "1.0"\n[conditions]\neval_epsilon = 0.05\n', "study.toml")
    run(tmp_path / "out", study=study, tasks="long", seeds=1)
    episodes = records(tmp_path / "out")[0]["evaluations"][-1]["episodes"]
    actions = [action for episode in episodes for action in unpack_actions(episode["actions"])]
    assert actions.count(1) / 24_000 == pytest.approx(0.9625, abs=0.004)  # Not 0.95.


def test_a_trial_has_a_name_of_its_own(tmp_path):
    submission = run(tmp_path, steps=15, eval_episodes=1)
    (board,) = rl_regimes.leaderboard(submission).boards
    assert (board.regime, board.trial_of, board.budget_steps) == ("toy-low-trial-15x1", "toy-low", 15)
    with pytest.raises(rl_regimes.InputError, match="no runs in toy-low"):
        rl_regimes.leaderboard(submission, regime="toy-low")


def test_running_again_trains_only_what_is_missing(tmp_path, capsys):
    run(tmp_path)
    before = snapshot(tmp_path)
    run(tmp_path)
    assert "4 already finished, 0 to train" in capsys.readouterr().err
    assert snapshot(tmp_path) == before
    assert len(run(tmp_path, seeds=3, algorithms=["steady", "other"]).results) == 12
    assert before.items() <= snapshot(tmp_path).items()


def test_changed_settings_and_conditions_are_refused_by_name(tmp_path):
    run(tmp_path)
    before = snapshot(tmp_path), (tmp_path / "submission.toml").read_text()
    study = table(tmp_path, 'protocol = "1.0"\nconditions = { eval_epsilon = 0.5 }', "study.toml")
    with pytest.raises(rl_regimes.InputError) as refusal:
        run(tmp_path, study=study, settings={"action": 2}, seeds=3)
    assert [problem.cause for problem in refusal.value.problems] == [
        "eval_epsilon is 0.0 in this folder, and is now 0.5.",
        "for steady, action is 1 in this folder, and is now 2.",
    ]
    assert (snapshot(tmp_path), (tmp_path / "submission.toml").read_text()) == before


def test_the_manifest_keeps_the_users_edits_and_its_suite_only_grows(tmp_path):
    run(tmp_path, tasks="short", seeds=1)
    manifest = tmp_path / "submission.toml"
    manifest.write_text('title = "Mine"  # a comment\n' + manifest.read_text())
    assert run(tmp_path, tasks="uneven", seeds=1).benchmarks["toy-low"].suite.name == "corridors"
    assert run(tmp_path, tasks="short", seeds=1).benchmarks["toy-low"].suite.name == "corridors"
    assert manifest.read_text().startswith('title = "Mine"  # a comment\n')
    assert "custom-toy" not in manifest.read_text()


def test_a_regime_with_no_finished_run_takes_the_new_suite(tmp_path):
    with pytest.raises(rl_regimes.RunFailedError):
        run(tmp_path, settings={"fault": "raises"})
    assert run(tmp_path, tasks="short").benchmarks["toy-low"].suite.tasks == ("short",)


def test_imported_scores_do_not_inherit_the_harnesss_conditions(tmp_path):
    table(tmp_path, "algorithm,task,score\nmine,short,1")
    table(tmp_path, 'protocol = "1.0"\nscores = ["scores.csv"]\n[regimes.toy-low]', "submission.toml")
    (imported,) = run(tmp_path).benchmarks["toy-low"].results_of("mine")
    assert imported.conditions.stated() == {}


def test_a_plugins_submission_reads_without_the_plugin(tmp_path):
    run(tmp_path, tasks="short")
    registration.registry.cache_clear()
    (board,) = rl_regimes.leaderboard(tmp_path).boards
    assert (board.custom_regime, board.rows[0].metrics["mean"].value) == (True, 4 / 8)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("fault=raises", "RuntimeError: a toy fault"), ("fault=dies", "its worker died"), ("action=4", "from 0 to 3")],
)
def test_a_failed_run_is_named_and_the_others_finish(regimes, tmp_path, setting, cause):
    algorithms = ["--algorithm", "steady", "--algorithm", "other", "--set", f"other.{setting}"]
    result = regimes("run", *algorithms, "--regime", "toy-low", "--seeds", 1, "--jobs", 1, "--out", tmp_path)
    assert result.exit_code == 1
    assert "other in toy-low on short and uneven, seed 0 failed" in result.stderr
    assert cause in result.stderr
    assert [record["algorithm"] for record in records(tmp_path)] == ["steady"] * 2
    assert "Plugin toys: other" in result.stderr
    assert len(list((tmp_path / "logs").iterdir())) == len(list((tmp_path / "failures").iterdir())) == 2


@pytest.mark.parametrize("ctrl_c", [True, False])
def test_a_stopped_study_keeps_finished_runs_and_leaves_no_worker(tmp_path, ctrl_c):
    installed = tmp_path / "site" / "toys-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: toys\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[rl_regimes]\ntoys = toys\n")
    out, paths = tmp_path / "out", os.pathsep.join([str(installed.parent), str(Path(toys.__file__).parent)])
    flags = "--algorithm other --algorithm steady --regime toy-low --seeds 2 --jobs 1 --set other.fault=dawdles"
    process = subprocess.Popen(
        [sys.executable, "-c", INTERRUPTIBLE, "run", *flags.split(), "--out", out],
        env=os.environ | {"PYTHONPATH": paths},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while len(list(out.glob("runs/*.json"))) < 4 and process.poll() is None:
        time.sleep(0.1)
    time.sleep(1)
    if ctrl_c:
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    with ThreadPoolExecutor(1) as reader:  # A worker left behind would hold the pipe open.
        reading = reader.submit(process.stderr.read)
        returncode = process.wait()
        errors = reading.result(timeout=15)
    assert (returncode, "Finished runs are kept" in errors) == ((130, True) if ctrl_c else (-9, False))
    assert "Traceback" not in errors
    assert [result.algorithm for result in rl_regimes.load(out).results] == ["steady"] * 4
    assert len(list((out / "runs").iterdir())) == 4


def test_a_version_is_that_of_the_module_that_ran(monkeypatch, tmp_path):
    shadowed = tmp_path / "ale_py-0.0.1.dist-info"
    shadowed.mkdir()
    (shadowed / "METADATA").write_text("Name: ale-py\nVersion: 0.0.1\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.delitem(sys.modules, "ale_py", raising=False)
    monkeypatch.setitem(sys.modules, "optax", SimpleNamespace(__version__="9.9.dev1"))
    found = library_versions()
    assert (found["optax"], found["ale-py"] == "0.0.1") == ("9.9.dev1", False)
