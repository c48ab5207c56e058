"""What an agent saves brings back every bit of its state, however its steps are cut into stretches."""

import gc
import io
import weakref
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from agents import agent_for, feed, leaves
from hypothesis import given
from hypothesis import strategies as st

from rl_regimes.baselines.common import saved_frames
from rl_regimes.plugins import TaskSpec

TASK = TaskSpec((2, 5, 5), "uint8", actions=3, stacked=True)
CAPACITY = 16


@cache
def pair(runs):
    """One to train and one to restore. They are kept, since each takes seconds to compile."""
    settings = {"replay_capacity_steps": CAPACITY, "learning_starts_steps": 10**6}
    return [agent_for("prioritized", TASK, range(runs), **settings) for _ in range(2)]


def rewound(file):
    file.seek(0)
    return file


@pytest.mark.parametrize("runs", [1, 3])
@given(lengths=st.lists(st.integers(1, 2 * CAPACITY), min_size=1, max_size=6), piece=st.sampled_from([5, CAPACITY]))
def test_the_stretches_that_an_agent_still_needs_rebuild_its_ring(runs, lengths, piece):
    (agent, restored), kept = pair(runs), []
    agent._steps = 0
    feed(agent, TASK, range(runs), [0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(saved_frames, "PIECE_BYTES", piece * 25)
        for since, until in pairwise(np.cumsum([0, *lengths]).tolist()):
            feed(agent, TASK, range(runs), range(since + 1, until + 1))
            file, experience = io.BytesIO(), io.BytesIO()
            forgotten = agent.save_since(since, file, experience)
            assert forgotten == max(0, until - CAPACITY)
            kept = [*(each for each in kept if each[0] > forgotten), (until, experience)]
        restored.restore_from(rewound(file), (rewound(each) for _, each in kept))
    for found, expected in zip(leaves(restored.state), leaves(agent.state), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_stretch_holds_only_its_own_frames():
    # Noise cannot be compressed, so a frame takes its 2,500 bytes. The ring has room for 5,000 of them.
    task = TaskSpec((2, 50, 50), "uint8", actions=3, stacked=True)
    agent = agent_for("dqn", task, [0], steps=5000, learning_starts_steps=10**6)
    feed(agent, task, [0], range(111))
    file, whole, last_ten = io.BytesIO(), io.BytesIO(), io.BytesIO()
    agent.save_since(0, file, whole)
    agent.save_since(100, io.BytesIO(), last_ten)
    # A step adds one frame, or two if it is truncated.
    assert 110 < whole.tell() / 2500 < 222
    assert 10 < last_ten.tell() / 2500 < 22
    assert file.tell() < 4 * 4 * 5000 * 8  # Four copies of the first layer's weights, and little else.


def test_a_checkpoint_of_another_network_is_refused():
    file, agent = io.BytesIO(), agent_for("dqn", TASK, [0], hidden_units=(4, 6))
    feed(agent, TASK, [0], [0])
    agent.save(file)
    with pytest.raises(ValueError, match=r"has the shape \(4,\) for float32\(6,\)"):
        agent_for("dqn", TASK, [0], hidden_units=(6, 4)).restore(rewound(file))


def test_a_finished_agents_arrays_are_freed_at_once():
    agent = agent_for("dqn", TASK, [0, 1])
    feed(agent, TASK, [0, 1], range(12))
    agent.metrics()
    frames = weakref.ref(agent.state.memory.frames)
    gc.disable()
    try:
        del agent
        assert frames() is None
    finally:
        gc.enable()
