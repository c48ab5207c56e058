import pytest
from imports import imported, refused, scores, written

import rl_regimes

ZOO = (
    "iteration,frame,eval_episode_return,train_episode_return,normalized_return\n0,0,-21,nan,0\n200,200000000,19,17,1.1"
)
ONE_RUN = ["--algorithm", "dqn", "--task", "pong", "--seed", "1"]


def test_a_dqn_zoo_run_needs_its_names_and_keeps_its_frames(tmp_path, out):
    words = ["tidy", written(tmp_path / "results.csv", ZOO), "--column", "score=eval_episode_return"]
    assert "no column algorithm or task" in refused(out, *words)
    (run,), said = imported(out, *words, *ONE_RUN, "--iteration-frames", 1_000_000)
    assert (run.seed, run.curve[:2]) == ("1", ((0, 50_000_000), (-21, 19)))
    assert "Not read: train_episode_return and normalized_return" in said


def test_a_columns_name_is_believed(tmp_path, out):
    words = ["tidy", written(tmp_path / "results.csv", ZOO), *ONE_RUN, "--column"]
    assert "suggests that its scores are normalised" in refused(out, *words, "score=normalized_return")
    assert "is training, and not final" in refused(out, *words, "score=train_episode_return", "--score-kind", "final")
    (run,), _ = imported(out, *words, "score=train_episode_return")
    assert (run.score, run.conditions.score_kind) == (17, "training")


def test_bbfs_columns_are_read_by_name(tmp_path, out):
    written(tmp_path / "in/RR8_BBF.csv", ",seed,game,GameScoreAverage,GameScoreNormalized\n0,11,mspacman,1032.5,0.1")
    written(tmp_path / "in/RR2_BBF.csv", ",GameScoreNormalized,game,GameScoreAverage,seed\n0,0.2,upndown,2767,12")
    flags = ["--column", "score=GameScoreAverage", "--layout", "{algorithm}.csv"]
    results, _ = imported(out, "tidy", tmp_path / "in", *flags)
    assert scores(results) == {("RR8_BBF", "ms_pacman", "11"): 1032.5, ("RR2_BBF", "up_n_down", "12"): 2767}


def test_a_mapped_column_displaces_one_of_the_usual_name(tmp_path, out):
    text = '"Name","config.algo","config.game","seed","Step","global_step","eval/return"\nx,DQN,Pong,1,7,100000,-3'
    mapping = ["algorithm=config.algo", "task=config.game", "step=global_step", "score=eval/return"]
    flags = [f"--column={each}" for each in mapping]
    (run,), _ = imported(out, "tidy", written(tmp_path / "runs.csv", text), *flags)
    assert (run.algorithm, run.task, run.steps, run.score) == ("dqn", "pong", 100_000, -3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--column", "score=a - return"], "Weights & Biases chart export"),
        (["--column", "scroe=x"], "did you mean score"),
        (["--column", "score"], "KEY=VALUE"),
        (["--unit", "frames"], "--unit: the format tidy does not use this flag"),
        (["--condition", "eval_epsilon=2"], "less than or equal to 1"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, out, flags, cause):
    chart = written(tmp_path / "chart.csv", "Step,a - return,a - return__MIN,a - return__MAX\n1,2,2,2")
    assert cause in refused(out, "tidy", chart, *ONE_RUN, *flags)


@pytest.mark.parametrize(("first", "frames"), [(0, [5e6, 199e6]), (1, [4e6, 198e6])])
def test_iterations_become_frames(tmp_path, out, first, frames):
    path = written(tmp_path / "curves.csv", "algorithm,game,run,iteration,score\na,pong,0,4,-9\na,pong,0,198,20")
    words = ["tidy", path, "--iteration-frames", 1_000_000]
    assert "add --first-iteration" in refused(out, *words)
    (run,), _ = imported(out, *words, "--first-iteration", first)
    assert [4 * step for step in run.curve.at] == frames


def test_the_user_may_settle_a_decimal_mark(tmp_path, out):
    path = written(tmp_path / "scores.csv", "algorithm;game;score\na;alien;1.234")
    assert "--decimal" in refused(out, "tidy", path)
    assert imported(out, "tidy", path, "--decimal", "comma")[0][0].score == 1234


def test_bbfs_published_runs_give_their_median(published, out):
    flags = ["--algorithm", "BBF", "--column", "score=GameScoreAverage", "--regime", "atari-100k"]
    _, said = imported(out, "tidy", published / "samples/bbf", *flags)
    metrics = rl_regimes.leaderboard(out, suite="atari-26").boards[0].rows[0].metrics
    assert (round(metrics["median"].value, 2), round(metrics["iqm"].value, 3)) == (0.88, 1.023)
    assert "55 16 to 60" in said
