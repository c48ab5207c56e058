import pickle

import numpy as np
import pytest
from imports import imported, refused, scores, written

import rl_regimes

GAMES = ["--task", "Alien", "--task", "Pong", "--task", "Skiing"]
SQUARE = [[0, 1, 5], [1, 2, 6], [5, 9, 19]]


def test_a_matrix_asks_for_all_that_it_cannot_say(tmp_path, out):
    message = refused(out, "rliable", written(tmp_path / "scores.json", {"a": SQUARE}))
    assert ("--normalised TABLE (human-random" in message, "add --task" in message) == (True, True)


@pytest.mark.parametrize(("rows", "median"), [("runs", 4.0), ("tasks", 3.0)])
def test_a_square_matrix_is_not_transposed_by_guesswork(tmp_path, out, rows, median):
    np.savez(tmp_path / "scores.npz", a=SQUARE)
    words = ["rliable", tmp_path / "scores.npz", *GAMES, "--normalised", "human-random"]
    assert "add --rows" in refused(out, *words)
    imported(out, *words, "--rows", rows)
    assert rl_regimes.leaderboard(out).boards[0].rows[0].metrics["median"].value == pytest.approx(median)


@pytest.mark.parametrize(("unit", "flags"), [(1, []), (100, ["--percent"])])
def test_normalised_scores_are_turned_back(tmp_path, out, unit, flags):
    path = written(tmp_path / "scores.json", {"a": [[0.4018 * unit, -0.0085 * unit, 0.6346 * unit]]})
    words = ["rliable", path, *GAMES, "--normalised", "human-random"]
    if flags:
        assert "add --percent" in refused(out, *words)
    results, _ = imported(out, *words, *flags)
    assert [each.score for each in results] == pytest.approx([3000, -21, -9000], rel=1e-4)


def test_a_third_axis_is_a_curve(tmp_path, out):
    path = written(tmp_path / "curves.json", {"a": [[[100, 200, 300], [-400, -300, -200]]]})
    (acrobot, cartpole), said = imported(
        out, "rliable", path, "--suite", "control-2", "--raw", "--iteration-frames", 500
    )
    assert (acrobot.task, acrobot.curve[:2]) == ("Acrobot-v1", ((500, 1_000, 1_500), (100, 200, 300)))
    assert cartpole.score == -200
    assert "in this order: Acrobot-v1, CartPole-v1" in said


def test_runs_by_game_keep_their_uneven_counts(tmp_path, out):
    path = written(tmp_path / "SPR.json", {"MsPacman": [900, 900, 1200.5], "Pong": [-3]})
    results, said = imported(out, "rliable", path)
    assert list(scores(results).items())[2:] == [(("SPR", "ms_pacman", "2"), 1200.5), (("SPR", "pong", "0"), -3)]
    assert said.endswith("SPR: - 3 seeds on ms_pacman - 1 seed on pong")


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ({"a": [[1, 2], [3, 4], [5, 6]]}, [*GAMES, "--raw"], "has the shape (3, 2), but you named 3 tasks"),
        ({"a": [[1, 2, 3], [4, 5]]}, [*GAMES, "--raw"], "uneven seed counts"),
        ({"Pong": [1, None]}, [], "found None"),
        ({"Pong": [1, True]}, [], "found True"),
        ({"Pong": [1, "2"]}, [], "found '2'"),
        ({"Pong": [10**400]}, [], "not an array of numbers"),
        ({"Pong": []}, [], "no scores"),
        ({"Pong": [1], "Alein": [900]}, [], "did you mean alien"),
        ('{"Pong": [1], "Pong": [2]}', [], "'Pong' appears twice"),
        ({"Alien": [0.4], "Pong": [0.1]}, [], "look normalised"),
        ({"Carnival": [0.4]}, ["--normalised", "human-random"], "no scores for Carnival"),
        ({"Pong": [0.4]}, ["--normalised", "human"], "unknown atari reference table"),
        ([1, 2], [], "the file should be an object"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, out, content, flags, cause):
    assert cause in refused(out, "rliable", written(tmp_path / "scores.json", content), *flags)


def test_a_pickle_is_refused(tmp_path, out):
    (tmp_path / "scores.npz").write_bytes(pickle.dumps({"Pong": [1]}))
    assert "nothing is unpickled" in refused(out, "rliable", tmp_path / "scores.npz")


def test_simples_runs_give_rliables_figures(published, out):
    imported(out, "rliable", published / "samples/rliable/SimPLe.json", "--regime", "atari-100k")
    metrics = rl_regimes.leaderboard(out).boards[0].rows[0].metrics
    assert (metrics["median"].value, metrics["mean"].value) == pytest.approx((0.134056, 0.331998), abs=1e-5)
