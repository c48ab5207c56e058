import sys

import pytest
from imports import imported, refused
from tensorboardX import SummaryWriter

FOLDER = "PongNoFrameskip-v4__dqn_atari__3__1700000000"


def log(folder, returns, *, evaluation=(), settings=None, suffix=""):
    """Written by another library than the one that reads it."""
    with SummaryWriter(str(folder), filename_suffix=suffix, max_queue=100_000) as writer:
        if settings:
            rows = "\n".join(f"|{key}|{value}|" for key, value in settings.items())
            writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{rows}")
        writer.add_scalar("losses/td_loss", 99, 1)
        for step, score in returns:
            writer.add_scalar("charts/episodic_return", score, step)
        for index, score in enumerate(evaluation):
            writer.add_scalar("eval/episodic_return", score, index)
    return folder


def test_no_scalar_is_sampled_away(tmp_path, out):
    folder = log(tmp_path / FOLDER, [(step, step % 21) for step in range(1, 10_002)])
    (run,), _ = imported(out, "tensorboard", folder, "--window-steps", 1)
    assert run.curve.scores == tuple(step % 21 for step in range(1, 10_002))


def test_the_folder_names_the_run_and_its_steps_are_the_agents(tmp_path, out):
    log(tmp_path / "runs" / FOLDER, [(900, -21), (9_700_000, 20), (9_800_000, 3), (9_999_000, 8)], evaluation=[1, 2])
    (run,), said = imported(out, "tensorboard", tmp_path / "runs", "--rename", "dqn_atari=DQN")
    # A fortieth of 10M steps is 250,000, which holds the last two episodes.
    assert (run.algorithm, run.task, run.seed, run.steps, run.score) == ("dqn", "pong", "3", 9_999_000, 5.5)
    assert run.conditions.score_kind == "training"
    assert "--score-kind final" in said


def test_an_evaluations_step_is_not_a_step_of_training(tmp_path, out):
    settings = {"exp_name": "c51", "env_id": "BreakoutNoFrameskip-v4", "seed": 7, "total_timesteps": 100_000}
    folder = log(tmp_path / "renamed", [(900, 0)], evaluation=[1, 2, 9], settings=settings)
    (run,), _ = imported(out, "tensorboard", folder, "--score-kind", "final")
    assert (run.algorithm, run.task, run.seed, run.steps, run.score) == ("c51", "breakout", "7", 100_000, 4)
    assert (run.conditions.score_kind, run.conditions.eval_episodes) == ("final", 3)


def test_training_returns_cannot_pass_for_an_evaluation(tmp_path, out):
    folder = log(tmp_path / FOLDER, [(900, 0)])
    assert "these are training returns" in refused(out, "tensorboard", folder, "--score-kind", "final")


def test_two_runs_in_one_folder_are_refused(tmp_path, out):
    for suffix in "ab":
        folder = log(tmp_path / FOLDER, [(900, 0), (1_800, 1)], suffix=suffix)
    assert "go backwards" in refused(out, "tensorboard", folder)


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: data[:-6] + b"\xff" + data[-5:]])
def test_a_damaged_record_does_not_end_the_run_early(tmp_path, out, damage):
    (path,) = log(tmp_path / FOLDER, [(900, 0), (1_800, 1)]).iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged or cut short after byte" in refused(out, "tensorboard", path)


def test_without_its_library_it_says_what_to_install(tmp_path, out, monkeypatch):
    folder = log(tmp_path / FOLDER, [(900, 0)])
    monkeypatch.setitem(sys.modules, "tensorboard.backend.event_processing.event_file_loader", None)
    assert "pip install tensorboard" in refused(out, "tensorboard", folder)
