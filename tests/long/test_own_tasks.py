"""The tutorial on Gymnasium ids with the real baselines, and studies that train several times into one folder."""

import re
from pathlib import Path

import gymnasium
import pytest
import toys
from manual import commands
from own_studies import CLIFF, DRY_LAKE, LAKE, TUTORIAL, study, train

import rl_regimes


@pytest.fixture(autouse=True)
def _toys(registry):
    registry.register(toys, "toys")


def test_the_tutorial_runs_and_lacks_only_the_baselines_left_out_here(tmp_path, monkeypatch, regimes):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(TUTORIAL)
    for _, *words in commands("docs/own-tasks.md", 0):
        result = regimes(*words, *(["--algorithm", "c51"] if words[0] == "run" else []))
        assert result.exit_code == (1 if "--replay" in words else 0), result.output
    findings = rl_regimes.check("results", replay=True).findings
    assert {each.rule for each in findings if each.level == "must" and each.status in ("fail", "unknown")} == {"COR001"}
    low, high = rl_regimes.leaderboard("results").boards
    assert (len(low.rows), len(high.rows), Path("site/index.html").exists()) == (1, 1, True)
    assert min(row.metrics["mean"].value for row in high.rows) > 0  # Random play is 0.


def test_an_id_from_a_file_reaches_the_workers_and_is_needed_only_to_replay(tmp_path):
    (tmp_path / "dry_lake.py").write_text(DRY_LAKE)
    rl_regimes.register(tmp_path / "dry_lake.py")
    try:
        # Down from the start: two safe squares, then a hole.
        trained = train(study(tmp_path, {"DryLake-v0": (0, 1)}), algorithms=["steady", "other"], jobs=2)
        assert {each.steps for result in trained.results for each in result.run.evaluations[-1].episodes} == {3}
    finally:
        del gymnasium.registry["DryLake-v0"]
    (finding,) = (each for each in rl_regimes.check(tmp_path / "out", replay=True).findings if each.rule == "INT010")
    assert (finding.status, "no installed plugin provides DryLake-v0" in finding.message) == ("unknown", True)
    assert [row.rank for row in rl_regimes.leaderboard(tmp_path / "out").boards[0].rows] == [1, 1]


@pytest.mark.parametrize(
    ("changes", "says"),
    [({"budget_steps": 20}, "budget_steps is 10 in this folder"), ({"settings": {"n_step": 3}}, "n_step is None")],
)
def test_a_regime_with_runs_cannot_change_even_for_another_algorithm(tmp_path, changes, says):
    train(study(tmp_path))
    with pytest.raises(rl_regimes.InputError, match=says):
        train(study(tmp_path, **changes), algorithms="other")


def test_a_suite_follows_the_study_and_loses_no_task_that_has_runs(tmp_path):
    def after(scores, **arguments):
        benchmark = train(study(tmp_path, scores), **arguments).benchmarks["brief"]
        return benchmark.suite.name, {task: benchmark.reference.scores[task].random for task in benchmark.suite.tasks}

    both = {CLIFF: (-900, 0), LAKE: (0, 1)}
    assert after(both, tasks=CLIFF) == ("custom-gymnasium", {CLIFF: -900})
    assert after({CLIFF: (-800, 0)}) == ("walks", {CLIFF: -800})
    assert after(both) == ("walks", {CLIFF: -900, LAKE: 0})
    assert after({LAKE: (0.5, 1)}) == ("walks", {CLIFF: -900, LAKE: 0.5})
    assert after({"Taxi-v4": (-7, 1)}) == ("custom-gymnasium", {CLIFF: -900, LAKE: 0.5, "Taxi-v4": -7})


def test_a_board_says_where_two_regimes_of_one_name_set_different_defaults(tmp_path):
    for name, settings in (("a", {}), ("b", {"action": 0})):
        (tmp_path / name).mkdir()
        train(study(tmp_path / name, settings=settings))
    (board,) = rl_regimes.leaderboard(tmp_path / "a/out", tmp_path / "b/out").boards
    assert any(re.fullmatch(r"The regime sets action to nothing for .*a/out\); 0 for .*", each) for each in board.notes)
