"""The whole path, on the real environments and the real learner."""

import json
import re
import tomllib

import gymnasium
import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv
from builders import CORE, Draft, table
from faults.demo import TAMPERINGS

import rl_regimes
from rl_regimes.schemas.files.run import unpack_actions

pytestmark = pytest.mark.slow


def evaluations(folder):
    return {path.name: json.loads(path.read_text())["evaluations"] for path in (folder / "runs").iterdir()}


def test_the_demo(regimes, tmp_path):
    result = regimes("demo", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    assert len(re.findall(r"^(?:I|II|III|IV|V|0) .*  compliant$", result.stdout, re.MULTILINE)) == 6
    assert "places gained since control-low" in result.stdout
    assert "left]" in result.stderr
    assert result.stdout.split()[-1] == (tmp_path / "site/index.html").as_uri()
    assert "control-high" in (tmp_path / "site/index.html").read_text()

    low, high = rl_regimes.leaderboard(tmp_path).boards
    assert {row.algorithm for row in low.rows} == {row.algorithm for row in high.rows} == set(CORE)
    for row in high.rows:
        assert row.tasks["CartPole-v1"].mean > 5 * 22.1, row.algorithm  # Random play scores 22.1.

    run = next(each.run for each in rl_regimes.load(tmp_path).results if each.task == "CartPole-v1")
    for episode in run.evaluations[-1].episodes:
        cartpole = gymnasium.make("CartPole-v1")
        cartpole.reset(seed=episode.seed)
        steps = [cartpole.step(action) for action in unpack_actions(episode.actions)]
        assert sum(step[1] for step in steps) == episode.score
        assert any(steps[-1][2:4])

    report = rl_regimes.check(tmp_path, replay=True)
    assert (report.verdict, {scope.evidence for scope in report.scope}) == ("compliant", {"replayed"})
    # In the same test, so that the demo is trained once however the tests are shared out.
    for tamper, rule in TAMPERINGS.items():
        draft = Draft(tomllib.loads((tmp_path / "submission.toml").read_text()))
        draft.runs = [json.loads(path.read_text()) for path in sorted((tmp_path / "runs").iterdir())]
        tamper(draft)
        report = rl_regimes.check(draft.write(tmp_path / tamper.__name__), replay=rule == "INT010")
        assert report.verdict == "non_compliant"
        assert rule in {each.rule for each in report.findings if each.status == "fail"}, tamper.__name__


def test_all_seven_train_on_pong(regimes, tmp_path):
    study = table(tmp_path, 'protocol = "1.0"\nconditions = { max_episode_frames = 1200 }', "study.toml")
    flags = "--regime atari-100k --task pong --seeds 1 --steps 30 --eval-episodes 1 --set learning_starts_steps=25"
    assert regimes("run", study, *flags.split(), "--algorithm", "core", "--out", tmp_path / "all").exit_code == 0

    checked = regimes("check", tmp_path / "all")
    assert checked.exit_code == 1
    assert "only in trials" in checked.stdout
    assert rl_regimes.check(tmp_path / "all").scope[0].changed_conditions == ("max_episode_frames=1200",)
    assert "--algorithm core --regime atari-100k --regime atari-1m --suite atari-draw-5" in checked.stdout
    (board,) = rl_regimes.leaderboard(tmp_path / "all").boards
    assert {row.algorithm for row in board.rows if row.rank} == set(CORE)
    assert any("dqn and double-q are one algorithm" in note for note in board.notes)

    regimes("run", study, *flags.split(), "--algorithm", "c51", "--jobs", 1, "--out", tmp_path / "again")
    ((name, again),) = evaluations(tmp_path / "again").items()
    assert again == evaluations(tmp_path / "all")[name]

    assert rl_regimes.check(tmp_path / "all", replay=True).scope[0].evidence == "replayed"
    (episode,) = again[-1]["episodes"]
    pong = AtariVectorEnv("pong", 1, reward_clipping=False, use_fire_reset=False, max_num_frames_per_episode=1200)
    pong.reset(seed=episode["seed"])
    steps = [pong.step(np.array([action])) for action in unpack_actions(episode["actions"])]
    assert (sum(step[1][0] for step in steps), steps[-1][3][0]) == (episode["score"], True)
    assert episode["score"] != 0
