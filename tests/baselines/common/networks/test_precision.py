"""Products in bfloat16, the layouts for a CPU, and the refusal of a precision that would have no effect."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agents import agent_for, feed, leaves
from cards import pretend_to_have_a_card

from rl_regimes.baselines.common import arithmetic
from rl_regimes.baselines.common.flops import _equations
from rl_regimes.baselines.common.networks.products import LARGE_WEIGHTS, product
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.plugins import TaskSpec
from rl_regimes.readers.study import read_study

NETWORKS = {
    "atari": (TaskSpec((4, 84, 84), "uint8", 6, stacked=True), ((32, 8, 4), (64, 4, 2), (64, 3, 1))),
    "minatar": (TaskSpec((4, 10, 10), "bool", 6), ((16, 3, 1),)),
    "odd sizes": (TaskSpec((1, 35, 35), "uint8", 6), ((4, 5, 5), (4, 3, 2))),
}


@pytest.fixture
def with_bfloat16(monkeypatch):
    """XLA can emulate it on any CPU."""
    monkeypatch.setattr(arithmetic, "this_cpu_has_bfloat16", lambda: True)


def test_bfloat16_rounds_the_factors_and_not_the_sums():
    # With 8 bits, 257 rounds to 256, 259 to 260 and 515 to 516. The sums need more bits than that.
    rows, weights = jnp.array([[257.0, 1.0]]), jnp.array([[259.0], [1.0]])
    with jax.default_matmul_precision("bfloat16"):
        found, pullback = jax.vjp(product, rows, weights)
    assert found.tolist() == [[256 * 260 + 1]]
    assert [each.tolist() for each in pullback(jnp.array([[515.0]]))] == [[[516 * 260, 516]], [[256 * 516], [516]]]


def test_a_large_layer_has_the_usual_derivatives_in_both_modes():
    rows, weights, slopes = (
        np.random.default_rng(0).normal(size=x).astype("f") for x in [(3, 512), (512, 128), (3, 128)]
    )
    assert weights.size == LARGE_WEIGHTS
    by_rows, by_weights = jax.jit(lambda *both: jax.vjp(product, *both)[1](slopes))(rows, weights)
    np.testing.assert_allclose(by_rows, slopes @ weights.T, atol=1e-3)
    np.testing.assert_allclose(by_weights, rows.T @ slopes, atol=1e-3)
    np.testing.assert_allclose(jax.jvp(product, (rows, weights), (rows, weights))[1], 2 * rows @ weights, atol=1e-3)


@pytest.mark.usefixtures("with_bfloat16")
@pytest.mark.parametrize("network", NETWORKS)
def test_on_a_cpu_every_product_of_an_update_takes_bfloat16_and_gives_float32(network):
    task, convolutions = NETWORKS[network]
    agent = agent_for("dueling", task, [0], convolutions=convolutions, matmul_precision="bfloat16")
    state = agent.programs.state_shapes(padded=False)
    equations = list(_equations(jax.make_jaxpr(agent.programs.update)(state).jaxpr))
    products = [each for each in equations if each.primitive.name in ("dot_general", "conv_general_dilated")]
    types = {(each.primitive.name, *(str(x.aval.dtype) for x in (*each.invars, *each.outvars))) for each in products}
    # The last is the gradient's norm, which is no layer's product.
    assert types == {("dot_general", "bfloat16", "bfloat16", "float32"), ("dot_general", *["float32"] * 3)}
    assert all(each.outvars[0].aval.size == 1 for each in products if each.invars[0].aval.dtype == "float32")
    assert {str(each.dtype) for each in jax.tree.leaves(state.params)} == {"float32"}


@pytest.mark.slow
@pytest.mark.usefixtures("with_bfloat16")
def test_an_update_in_bfloat16_is_close_to_that_in_float32_and_not_equal():
    def first_gradient(precision):
        agent = agent_for("dqn", task, [0], convolutions=convolutions, matmul_precision=precision)
        feed(agent, task, [0], range(11))
        return np.concatenate([each.ravel() for each in leaves(agent.state.optimizer[0].mu)])

    task, convolutions = NETWORKS["atari"]
    exact, rounded = first_gradient("float32"), first_gradient("bfloat16")
    assert 1e-4 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.05


@pytest.mark.parametrize("precision", ["bfloat16", "tensorfloat32"])
def test_a_precision_that_the_cpu_lacks_is_refused_before_training(regimes, tmp_path, monkeypatch, precision):
    monkeypatch.setattr(arithmetic, "this_cpu_has_bfloat16", lambda: False)
    study = ["--algorithm", "dqn", "--regime", "control-low", "--set", f"matmul_precision={precision}"]
    for command in ("run", "bench"):
        result = regimes(command, *study, "--out", tmp_path / "out")
        assert (result.exit_code, f"found {precision}, but this device" in result.stderr) == (2, True)
        assert "or use float32." in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("capability", "usual", "refused"), [("7.0", "float32", True), ("9.0", "tensorfloat32", False)]
)
def test_a_card_from_before_ampere_has_only_float32(registry, monkeypatch, capability, usual, refused):
    def resources(precision):
        study = {"algorithms": ["dqn"], "regimes": ["control-low"], "settings": {"matmul_precision": precision}}
        return make_plan(read_study(None, study), registry).cohorts[0].resources

    pretend_to_have_a_card(monkeypatch, 16e9, compute_capability=capability)
    assert resources("auto").arithmetic == {"matmul_precision": usual, "xla_gpu_deterministic_ops": "true"}
    assert bool(resources("bfloat16").obstacle) == refused
