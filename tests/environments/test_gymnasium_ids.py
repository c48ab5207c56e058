import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from rl_regimes import InputError
from rl_regimes.environments.gymnasium_ids import GYMNASIUM
from rl_regimes.environments.smoke_test import check_playable
from rl_regimes.plugins import Conditions

TASK, TWO = "Exhibit-v0", spaces.Discrete(2)


@pytest.fixture
def exhibit():
    """Registers a task that always shows one observation, and returns the list of the actions that it gets."""

    def register(space=TWO, seen=0, actions=TWO, limit=3, reward=lambda: 0):
        class Exhibit(gymnasium.Env):
            observation_space, action_space = space, actions

            def reset(self, *, seed=None, options=None):
                return seen, {}

            def step(self, action):
                assert actions.contains(action)
                taken.append(np.asarray(action).tolist())
                return seen, reward(), False, False, {}

        gymnasium.register(TASK, Exhibit, max_episode_steps=limit)
        return taken

    taken = []
    yield register
    del gymnasium.registry[TASK]


@pytest.mark.parametrize(
    ("space", "seen", "expected", "dtype"),
    [
        (spaces.Discrete(3, start=-1), 0, [0, 1, 0], "float32"),
        (spaces.Box(0, 9, (), np.float64), np.float64(2.5), [2.5], "float32"),
        (spaces.Box(0, 9, (2, 2), np.int64), np.array([[1, 2], [3, 4]]), [1, 2, 3, 4], "float32"),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 0]), [0, 1, 1, 0, 0], "float32"),
        (spaces.Tuple([TWO, spaces.Box(0, 1, (1,))]), (1, np.float32([0.5])), [0, 1, 0.5], "float32"),
        (spaces.Dict({"a": TWO, "b": spaces.Tuple([TWO])}), {"b": (0,), "a": 1}, [0, 1, 1, 0], "float32"),
        (
            spaces.Box(0, 255, (2, 3, 1), np.uint8),
            np.uint8([[[1], [2], [3]], [[4], [5], [6]]]),
            [[[1, 2, 3], [4, 5, 6]]],
            "uint8",
        ),
        (spaces.Box(0, 1, (1, 2, 2), np.uint8), np.uint8([[[0, 1], [0, 0]]]), [[[0, 1], [0, 0]]], "float32"),
    ],
)
def test_an_observation_is_one_array_of_its_own(exhibit, space, seen, expected, dtype):
    exhibit(space, seen)
    found, spec = GYMNASIUM.make(TASK, Conditions()).reset(0), GYMNASIUM.spec(TASK, Conditions())
    assert (found.tolist(), found.dtype, spec.observation_dtype) == (expected, dtype, dtype)
    assert spec.observation_shape == np.shape(expected)
    assert not (isinstance(seen, np.ndarray) and np.shares_memory(found, seen))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (spaces.Discrete(3, start=-1), [-1, 0, 1]),
        (spaces.MultiDiscrete([2, 3], start=[0, 5]), [[0, 5], [0, 6], [0, 7], [1, 5], [1, 6], [1, 7]]),
        (spaces.MultiBinary(2), [[0, 0], [0, 1], [1, 0], [1, 1]]),
    ],
)
def test_actions_are_numbered_from_zero(exhibit, space, expected):
    taken, task = exhibit(actions=space, limit=9), GYMNASIUM.make(TASK, Conditions())
    task.reset(0)
    for action in range(GYMNASIUM.spec(TASK, Conditions()).actions):
        task.send(action)
        task.receive()
    assert taken == expected


@pytest.mark.parametrize(("own", "cap", "steps"), [(3, None, 3), (3, 5, 3), (3, 2, 2), (None, 5, 5)])
def test_an_episode_ends_at_the_earlier_limit(exhibit, own, cap, steps):
    exhibit(limit=own)
    task = GYMNASIUM.make(TASK, Conditions(max_episode_frames=cap))
    task.reset(0)
    assert [task.receive().truncated for _ in range(steps)] == [False] * (steps - 1) + [True]


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({"actions": spaces.Discrete(257)}, "has 257 actions"),
        ({"actions": spaces.MultiBinary(64)}, "has 18,446,744,073,709,551,616 actions"),
        ({"actions": spaces.Tuple([TWO, spaces.Box(0, 1)])}, "actions that cannot be numbered"),
        ({"space": spaces.Sequence(TWO)}, "observations of no fixed size"),
        ({"space": spaces.Discrete(10**9)}, "observations of 1,000,000,000 numbers"),
        ({"space": spaces.Box(0, 1, (2,)), "seen": np.zeros(3)}, "cannot be played: ValueError"),
        ({"reward": itertools.count().__next__}, "plays differently from the same seed"),
    ],
)
def test_an_unfit_task_is_refused(exhibit, fault, says):
    exhibit(**fault)
    with pytest.raises(InputError, match=says):
        check_playable(TASK, Conditions(), "here")


@pytest.mark.parametrize(
    ("task", "opening"), [("Acrobat-v1", "did you mean Acrobot-v1? If a package"), ("Zzzzzzzzzzzz", "if a package")]
)
def test_an_unknown_id_is_offered_only_close_matches(task, opening):
    with pytest.raises(InputError) as raised:
        check_playable(task, Conditions(), "here")
    (problem,) = raised.value.problems
    assert problem.fix == f"{opening} or a file registers it, pass that to rl_regimes.register first."
    assert problem.cli_fix == f"{opening} or a file registers it, name that with --plugin."


def test_an_id_that_names_a_module_is_told_how_to_load_it():
    with pytest.raises(InputError, match=r"write 'Maze-v0', and call rl_regimes.register\('mazes'\) first") as raised:
        check_playable("mazes:Maze-v0", Conditions(), "here")
    assert "write 'Maze-v0', and add --plugin mazes to the command." in raised.value.for_command_line()
