"""The emulator's traps. Expected values were measured on ale-py 0.12.1 directly."""

import ale_py
import numpy as np
import pytest

from rl_regimes.environments.atari import ATARI
from rl_regimes.harness.cohort import RunKey
from rl_regimes.harness.training.environment import TrainingEnvironment
from rl_regimes.plugins import Conditions


def game(name, **conditions):
    return ATARI.make(name, Conditions(**conditions))


def step(environment, action):
    environment.send(action)
    return environment.receive()


def play_out(environment, action):
    environment.reset(0)
    outcomes = [step(environment, action)]
    while not (outcomes[-1].terminated or outcomes[-1].truncated):
        outcomes.append(step(environment, action))
    return outcomes


def screens(environment, seed):
    environment.reset(seed)
    return np.array([step(environment, 2 + index % 2).observation for index in range(100)])


def test_rewards_are_not_clipped():
    invaders = play_out(game("space_invaders"), 1)
    assert (len(invaders), sum(each.reward for each in invaders)) == (726, 285)  # Clipped: 17.
    assert sum(each.reward for each in play_out(game("skiing"), 0)) == -9013  # Clipped: -528.


def test_sticky_actions_follow_the_conditions_and_the_seed():
    sticky, plain = game("pong", sticky_action_probability=0.25), game("pong", sticky_action_probability=0.0)
    first = screens(sticky, 0)
    assert not np.array_equal(first, screens(sticky, 1))
    assert np.array_equal(first, screens(sticky, 0))  # Whatever was played in between.
    assert np.array_equal(screens(plain, 0), screens(plain, 1))


def test_fire_is_not_pressed_for_the_agent():
    outcomes = play_out(game("breakout", max_episode_frames=2000), 0)
    assert outcomes[-1].truncated
    assert not any(each.life_lost for each in outcomes)


def test_a_lost_life_is_signalled_and_the_game_plays_on():
    outcomes = play_out(game("breakout"), 1)
    assert [number for number, each in enumerate(outcomes, 1) if each.life_lost] == [25, 49, 73, 97]
    assert (len(outcomes), outcomes[-1].terminated) == (122, True)
    assert sum(each.frames for each in outcomes) == 485  # The last step is short.


def test_a_life_counts_as_lost_where_the_game_goes_on_at_zero():
    heist, actions = game("bank_heist"), np.random.default_rng(0)
    heist.reset(0)
    lives, lost = heist._lives, 0
    while not (outcome := step(heist, actions.integers(18))).terminated:
        lost += outcome.life_lost
    assert lost == lives


def test_the_cap_counts_frames_and_truncates():
    outcomes = play_out(game("pong", max_episode_frames=40), 0)
    assert (len(outcomes), outcomes[-1].truncated, outcomes[-1].terminated) == (10, True, False)


def test_idle_frames_are_charged_to_neither_the_cap_nor_the_budget():
    outcomes = play_out(game("pong", max_episode_frames=100, noop_max=30), 0)
    assert (len(outcomes), sum(each.frames for each in outcomes)) == (25, 100)


def test_idle_frames_run_from_zero_to_one_less_than_the_maximum():
    pong, starts = game("pong", noop_max=3), set()
    for seed in range(25):
        pong.reset(seed)
        starts.add(pong._frame)
    assert starts == {0, 1, 2}


def test_the_first_stack_is_padded_with_zeros():
    observation = game("pong").reset(0)
    assert not observation[:3].any()
    assert observation[3].any()


def in_training(name, **conditions):
    environment = TrainingEnvironment(game(name, **conditions), RunKey("any", "any", name, 0))
    environment.start()
    return environment


def test_no_step_is_spent_on_a_reset():
    pong = in_training("pong", max_episode_frames=40)
    assert [step(pong, 0).truncated for _ in range(11)] == [False] * 9 + [True, False]
    assert pong.frames == 44


def test_only_the_games_end_parts_the_observation_reached_from_the_one_to_act_on():
    breakout = in_training("breakout")
    steps = {number: (step(breakout, 1), breakout.observation) for number in range(1, 124)}
    assert np.array_equal(steps[25][0].observation, steps[25][1])
    assert steps[26][0].frames == steps[123][0].frames == 4
    assert steps[122][0].observation[0].any()
    assert not steps[122][1][:3].any()


def test_action_sets():
    assert [ATARI.spec(name, Conditions()).actions for name in ("pong", "breakout", "freeway")] == [6, 4, 3]
    assert ATARI.spec("pong", Conditions(action_set="full")).actions == 18
    assert game("pong", action_set="full")._emulator.single_action_space.n == 18


@pytest.mark.slow
def test_the_table_of_action_counts_is_the_emulators():
    emulator = ale_py.ALEInterface()
    for name in ATARI.tasks:
        emulator.loadROM(ale_py.roms.get_rom_path(name))
        assert ATARI.spec(name, Conditions()).actions == len(emulator.getMinimalActionSet()), name


@pytest.mark.parametrize(
    ("spelling", "task"),
    [
        *((name, "ms_pacman") for name in ("MsPacman", "mspacman", "ALE/MsPacman-v5", "MsPacmanNoFrameskip-v4")),
        *((name, "ms_pacman") for name in ("atari_ms_pacman", "Ms. Pac-Man")),
        ("UpNDown", "up_n_down"),
        ("james_bond", "jamesbond"),
        ("Q*bert", "qbert"),
        ("Montezuma's Revenge", "montezuma_revenge"),
        ("Pacman", "pacman"),
        ("pnog", None),
    ],
)
def test_spellings(spelling, task):
    assert ATARI.task(spelling) == task


def test_games_stay_distinct_without_underscores():
    assert [ATARI.task(name.replace("_", "").upper()) for name in ATARI.tasks] == list(ATARI.tasks)
