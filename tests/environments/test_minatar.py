import sys

import minatar
import numpy as np
import pytest

import rl_regimes
from rl_regimes.environments.minatar import MINATAR
from rl_regimes.plugins import Conditions
from rl_regimes.protocol.regimes import REGIMES

CONDITIONS = next(regime.conditions for regime in REGIMES if regime.family == "minatar")


def changed(**conditions):
    return Conditions(**conditions).over(CONDITIONS)


def play(game, seed, actions):
    """Each observation and reward, to the end of the episode or of the actions."""
    seen = [(game.reset(seed).tolist(), 0)]
    for action in actions:
        game.send(action)
        outcome = game.receive()
        seen.append((outcome.observation.tolist(), outcome.reward))
        if outcome.terminated or outcome.truncated:
            break
    return seen


@pytest.mark.parametrize("action_set", ["full", "minimal"])
@pytest.mark.parametrize("task", MINATAR.tasks)
def test_a_game_is_the_packages(task, action_set):
    theirs, conditions = minatar.Environment(task.removeprefix("minatar_")), changed(action_set=action_set)
    meanings = theirs.minimal_action_set() if action_set == "minimal" else range(6)
    spec, ours = MINATAR.spec(task, conditions), MINATAR.make(task, conditions)
    first = ours.reset(0)
    assert (spec.observation_shape, spec.observation_dtype, spec.actions) == (first.shape, first.dtype, len(meanings))
    actions = np.random.default_rng(0).integers(spec.actions, size=200)
    theirs.seed(3)
    theirs.reset()
    for action, (observation, reward) in zip(actions, play(ours, 3, actions)[1:], strict=False):
        assert theirs.act(meanings[action])[0] == reward
        assert np.moveaxis(theirs.state(), -1, 0).tolist() == observation


@pytest.mark.parametrize("task", MINATAR.tasks)
def test_an_episode_does_not_depend_on_the_one_before(task):
    conditions = changed(sticky_action_probability=0.9)
    used, actions = MINATAR.make(task, conditions), [0, 0, 0, 0, 3, 2, 1, 5] * 5
    for earlier in range(6):
        play(used, 1, [earlier] * 30)
        assert play(used, 0, actions) == play(MINATAR.make(task, conditions), 0, actions)


def test_a_submarine_that_never_dives_is_cut_short():
    game = MINATAR.make("minatar_seaquest", changed(max_episode_frames=300))
    for seed in (0, None):
        assert len(play(game, seed, [0] * 299)) == 300
        outcome = game.receive()
        assert (outcome.terminated, outcome.truncated) == (False, True)


def test_a_picture_has_a_colour_for_each_kind_of_object():
    game = MINATAR.make_filmed("minatar_breakout", CONDITIONS)
    play(game, 0, [0, 0])
    (picture,) = game.pictures()
    assert (picture.shape, picture.dtype) == ((240, 240, 3), np.uint8)
    _, cells = np.unique(picture[::24, ::24].reshape(100, 3), axis=0, return_counts=True)
    assert sorted(cells) == [1, 1, 1, 30, 67]  # Paddle, ball, trail, bricks and nothing.


@pytest.mark.parametrize("name", ["space_invaders", "MinAtar/SpaceInvaders-v1", "SpaceInvaders-MinAtar"])
def test_other_spellings(name):
    assert MINATAR.task(name) == "minatar_space_invaders"


def test_a_bare_table_of_these_names_is_still_ataris(tmp_path):
    (table := tmp_path / "scores.csv").write_text("algorithm,task,score\nmine,breakout,30\nmine,freeway,20\n")
    assert {result.task for result in rl_regimes.load(table).results} == {"breakout", "freeway"}
    assert MINATAR.task("ALE/Breakout-v5") is None


def test_the_regimes_are_the_protocols_own(tmp_path):
    (study := tmp_path / "study.toml").write_text('protocol = "1.0"\nregimes = ["minatar-100k", "minatar-1m"]')
    report = rl_regimes.check(study)
    assert report.verdict == "compliant"
    assert {(each.regime_kind, each.custom_suite) for each in report.scope} == {("standard", False)}


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    grid = {"algorithms": "dqn", "regimes": "minatar-100k", "tasks": "breakout", "seeds": 1}
    return rl_regimes.run(out=tmp_path_factory.mktemp("trial"), steps=40, eval_episodes=2, **grid)


def test_a_run_has_young_and_tians_network_and_replays(trial):
    (result,) = trial.results
    # A convolution of 16 x 37, then 1,025 x 128 and 129 x 6.
    assert (result.run.capacity.parameters, result.run.regime_version) == (592 + 131_200 + 774, 2)
    assert {each.evidence for each in rl_regimes.check(trial, replay=True).scope} == {"replayed"}


def test_without_the_package_only_playing_is_refused(trial, regimes, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "minatar", None)
    assert regimes("leaderboard", trial.path).exit_code == 0
    (finding,) = (each for each in rl_regimes.check(trial, replay=True, jobs=1).findings if each.rule == "INT010")
    assert (finding.status, "pip install minatar" in finding.message) == ("unknown", True)
    for words in (["run", "--regime", "minatar-1m"], ["watch", trial.results[0].source]):
        done = regimes(*words, "--out", tmp_path / "out.gif")
        assert (done.exit_code, "pip install minatar" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_dqn_learns_breakout(tmp_path):
    trial = {"tasks": "breakout", "seeds": 1, "steps": 15_000}
    (result,) = rl_regimes.run(out=tmp_path, algorithms="dqn", regimes="minatar-100k", **trial).results
    assert result.score > 5 * 0.54  # A random policy's score.


def test_normalised_scores_of_a_shared_name_take_their_regimes_scale(regimes, tmp_path):
    # 0.51 + 0.5 x (17 - 0.51), where Atari's Asterix would give thousands.
    scale = {"regime": "minatar-100k", "normalised": "minatar-dqn-random"}
    assert rl_regimes.load({"mine": {"asterix": [0.5]}}, **scale).results[0].score == pytest.approx(8.755)
    (table := tmp_path / "scores.csv").write_text("algorithm,task,score,regime\nmine,asterix,0.5,minatar-100k\n")
    words = ["import", "tidy", table, "--score-kind", "final", "--out", tmp_path / "out", "--normalised"]
    assert regimes(*words, "human-random").exit_code == 2
    assert regimes(*words, "minatar-dqn-random").exit_code == 0
    assert rl_regimes.load(tmp_path / "out").results[0].score == pytest.approx(8.755)
