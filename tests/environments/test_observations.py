"""Observation formats, against screens from ale-py's plain interface."""

import json

import numpy as np
import pytest
import toys
from ale_py import ALEInterface, LoggerMode, roms
from gymnasium.utils.env_checker import check_env

import rl_regimes
from rl_regimes import InputError
from rl_regimes.environments.atari import ATARI
from rl_regimes.environments.observations import formatted
from rl_regimes.plugins import Capacity, Conditions, ObservationFormat

PLAIN = Conditions(noop_max=0)
STEPS = 20


def after_idling(family, task="pong", steps=STEPS):
    environment = family.make(task, PLAIN)
    observation = environment.reset(0)
    for _ in range(steps):
        environment.send(0)
        observation = environment.receive().observation
    spec = family.spec(task, PLAIN)
    assert (observation.shape, observation.dtype) == (spec.observation_shape, spec.observation_dtype)
    return observation


def pong(steps=STEPS, **asked):
    return after_idling(formatted(ATARI, ObservationFormat(**asked), "test").family, steps=steps)


@pytest.fixture(scope="module")
def screens():
    """Each step's: the brighter of its last two frames, as [210, 160, 3]."""
    ALEInterface.setLoggerMode(LoggerMode.Error)
    console, frames = ALEInterface(), []
    console.setFloat("repeat_action_probability", 0)
    console.loadROM(str(roms.get_rom_path("pong")))
    console.reset_game()
    for _ in range(4 * STEPS):
        console.act(0)
        frames.append(console.getScreenRGB())
    return np.maximum(frames[2::4], frames[3::4])


def test_channels_hold_each_frames_colours_oldest_first(screens):
    assert (screens[-2] != screens[-1]).any()  # The ball is moving.
    expected = np.concatenate(screens[-2:], axis=-1)
    assert np.array_equal(pong(size=(210, 160), colour=True, stack=2, channels="last"), expected)
    assert np.array_equal(pong(size=(210, 160), colour=True, stack=2), np.moveaxis(expected, -1, 0))


def test_a_smaller_screen_averages_the_pixels_that_it_covers(screens):
    halved = pong(size=(105, 80), colour=True, stack=1, channels="last")
    assert np.abs(halved - screens[-1].reshape(105, 2, 80, 2, 3).mean(axis=(1, 3))).max() <= 0.5
    assert halved[50, 20].tolist() == [144, 72, 17]  # The court is brown.


def test_what_is_left_out_is_as_usual():
    assert np.array_equal(pong(channels="last"), np.moveaxis(after_idling(ATARI), 0, -1))
    first = pong(steps=0, size=64, colour=True)
    assert [bool(channel.any()) for channel in first] == [False] * 9 + [True] * 3
    assert formatted(ATARI, ObservationFormat(size=84, stack=4), "test").description is None


def test_any_familys_observations_stack():
    (corridors,) = toys.regimes_environments()
    family = formatted(corridors, ObservationFormat(stack=3), "test").family
    stacks = [after_idling(family, "short", steps).ravel().tolist() for steps in (0, 1, 3)]
    assert stacks == [[0, 0, 4], [0, 4, 3], [3, 2, 1]]


@pytest.mark.parametrize(
    "asked", [{"size": 0}, {"size": "64"}, {"size": (64, 64, 3)}, {"stack": 0}, {"colour": "rgb"}, {"channels": "hwc"}]
)
def test_an_impossible_format_is_refused_by_name(asked):
    with pytest.raises(InputError, match=f"observation: {next(iter(asked))}"):
        ObservationFormat(**asked)


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_a_run_in_another_format_records_it_and_replays_in_the_usual_one(tmp_path):
    def policy(observations):
        assert observations.shape[1:] == (64, 64, 3)
        return observations.sum(axis=(1, 2, 3)) % 6

    with rl_regimes.lend(
        "mine",
        regime="atari-100k",
        task="space_invaders",
        seed=0,
        out=tmp_path,
        builds_on="dqn",
        observation=ObservationFormat(size=64, colour=True, stack=1, channels="last"),
        conditions={"sticky_action_probability": 0.25, "max_episode_frames": 1200},
        steps=10,
        eval_episodes=1,
    ) as loan:
        check_env(loan.env)
        loan.hand_over(policy, Capacity())
        while True:
            loan.env.step(0)
    run = json.loads(next((tmp_path / "runs").iterdir()).read_text())
    assert (run["observation"], run["train_frames"]) == ("64x64 colour, 1 frame, channels last", 40)
    assert loan.final_score >= 5  # Or any actions would replay to it.
    findings = {each.rule: each.status for each in rl_regimes.check(tmp_path, replay=True, jobs=1).findings}
    assert findings["INT010"] == "pass"
