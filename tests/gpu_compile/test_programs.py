"""Each baseline's step for its first cohort of Table 1, compiled for an H100. The programs are read, and never run."""

import math
import re
from collections import Counter

import jax
import pytest
from builders import CORE
from cards import pretend_to_have_a_card
from gpu_compile.h100 import MEMORY_BYTES, card, compiled_for_an_h100

from rl_regimes.api.registration import registry
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.planning.resources import device_bytes
from rl_regimes.readers.study import read_study

RUNS, FRAME_BYTES = 65, 84 * 84
TYPES = {"auto": "f32", "bfloat16": "bf16"}


def size(tree):
    return sum(each.size * each.dtype.itemsize for each in jax.tree.leaves(tree))


@pytest.fixture(autouse=True)
def _an_h100(monkeypatch):
    card()
    pretend_to_have_a_card(monkeypatch, MEMORY_BYTES)


@pytest.mark.parametrize(
    ("algorithm", "precision"), [*((name, "auto") for name in CORE), ("dqn", "bfloat16"), ("iqn", "bfloat16")]
)
def test_a_cohorts_step(algorithm, precision):
    """One test for every property, since compiling takes a quarter of a minute."""
    study = {"algorithms": [algorithm], "regimes": ["atari-100k"], "settings": {"matmul_precision": precision}}
    cohort = make_plan(read_study(None, study), registry()).cohorts[0]
    assert (len(cohort.runs), len(set(cohort.actions_by_run))) == (RUNS, 8)
    compiled = compiled_for_an_h100(cohort)

    assert_convolutions_reach_cudnn(compiled, TYPES[precision])
    assert_large_products_are_in(compiled, TYPES[precision])
    assert_the_state_stays_in_place(compiled)
    assert_only_frames_and_actions_cross(compiled)
    for program in (compiled.act, compiled.update):
        assert " while(" not in program.text  # A deterministic scatter can become a loop of tiny kernels.
    # The update does not return what it only reads, and an evaluation holds a copy of the weights.
    held = size(compiled.state) + size(compiled.state.params) + size(compiled.from_the_host)
    needed = held + max(program.memory.temp_size_in_bytes for program in (compiled.act, compiled.update))
    assert 0.9 * device_bytes(cohort) < needed <= device_bytes(cohort) <= 0.8 * MEMORY_BYTES


def assert_convolutions_reach_cudnn(compiled, operand_type):
    """Three layers. The update has two passes forward, and XLA computes two input gradients by forward kernels."""
    forward, backward = ("convForward", operand_type), ("convBackwardFilter", operand_type)
    assert Counter(compiled.act.calls("cudnn")) == {forward: 3}
    assert Counter(compiled.update.calls("cudnn")) == {forward: 8, backward: 3}
    assert " convolution(" not in compiled.update.text


def assert_large_products_are_in(compiled, operand_type):
    factors = compiled.update.product_operands() + [each for _, each in compiled.update.calls("cublas")]
    # Two dense layers, in two passes forward and two products backward, and XLA may merge two passes into one.
    assert factors.count(operand_type) >= 12
    assert set(factors) == {operand_type}


def assert_the_state_stays_in_place(compiled):
    state, act, update = compiled.state, compiled.act.memory, compiled.update.memory
    assert size(state.memory) > RUNS * 100_000 * FRAME_BYTES
    assert act.alias_size_in_bytes >= size((state.memory, state.sampler))
    assert update.alias_size_in_bytes >= size((state.params, state.optimizer, state.sampler))
    for program in (compiled.act, compiled.update):
        copied = re.findall(r"\[([\d,]+)\]\S* copy\(", program.text)
        assert all(math.prod(map(int, shape.split(","))) < state.memory.frames.size for shape in copied)


def assert_only_frames_and_actions_cross(compiled):
    # To the card: each run's two newest frames, and its action, reward and two flags.
    assert size(compiled.from_the_host) == RUNS * (2 * FRAME_BYTES + 4 * 4)
    for program in (compiled.act, compiled.update):
        assert not re.search(r" (infeed|outfeed|send|recv|copy-start)\(|callback|S\(5\)", program.text)
        assert program.memory.host_temp_size_in_bytes == program.memory.host_output_size_in_bytes == 0
    # Back: an action for each run, beside the table of the results' addresses.
    assert RUNS * 4 <= compiled.act.memory.output_size_in_bytes - compiled.act.memory.alias_size_in_bytes < 1_000


def test_the_compiler_is_told_to_be_deterministic_and_runs_record_it():
    study = {"algorithms": ["prioritized"], "regimes": ["atari-100k"], "tasks": ["pong"], "seeds": 2}
    (cohort,) = make_plan(read_study(None, study), registry()).cohorts
    assert cohort.resources.arithmetic["xla_gpu_deterministic_ops"] == "true"
    # A batch may hold one transition twice. Only a deterministic program sorts its priorities before it writes them.
    assert " sort(" in compiled_for_an_h100(cohort).update.text
