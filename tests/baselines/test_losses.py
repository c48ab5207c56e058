"""Each algorithm's own loss, on networks that return numbers small enough to work by hand."""

import jax
import jax.numpy as jnp
import pytest

from rl_regimes.api.registration import registry
from rl_regimes.baselines.common.networks.layers import Prediction
from rl_regimes.baselines.common.replay import Batch
from rl_regimes.baselines.dueling import combine


def method(name, **changes):
    factory = registry().algorithms[name].load()
    return factory.method(factory.settings(registry().regimes["control-low"]).model_copy(update=changes))


def transition(reward, discount):
    return Batch("now", jnp.array([0]), jnp.array([reward], float), jnp.array([discount], float), "next")


def values(**by_state):
    return lambda state: Prediction(jnp.array([by_state[state]], float))


def distributions(taus=None, **by_state):
    return lambda state: Prediction(None, jnp.asarray(by_state[state], float)[None], taus and jnp.array([taus]))


@pytest.mark.parametrize(("name", "target"), [("dqn", 3.5), ("double-q", 2), ("dueling", 2), ("prioritized", 2)])
def test_double_q_values_the_online_choice_with_the_target_network(name, target):
    losses = method(name, huber_threshold=1.0).loss(
        values(now=[0, 7, 7], next=[1, 3, 2]), values(next=[5, 2, 4]), transition(1, 0.5)
    )
    assert losses.error.tolist() == [target]
    assert losses.loss.tolist() == [target - 0.5]  # Huber, beyond its threshold.


@pytest.mark.parametrize(("baseline", "first_row"), [("mean", [8, 9, 13]), ("max", [5, 6, 10])])
def test_dueling_subtracts_each_states_own_baseline(baseline, first_row):
    q = combine(value=jnp.array([[10.0], [0]]), advantages=jnp.array([[1.0, 2, 6], [0, 0, 0]]), baseline=baseline)
    assert q.tolist() == [first_row, [0, 0, 0]]


@pytest.mark.parametrize(
    ("reward", "discount", "projected"), [(0, 0.5, [0.1, 0.75, 0.15]), (0, 0, [0, 1, 0]), (1, 1, [0, 0.2, 0.8])]
)
def test_c51_keeps_the_mass_that_lands_on_an_atom(reward, discount, projected):
    c51, target = method("c51", atoms=3, max_value=1.0), distributions(next=jnp.log(jnp.array([[0.2, 0.5, 0.3]])))

    def loss(logits):
        return c51.loss(distributions(now=logits), target, transition(reward, discount)).loss[0]

    # The cross-entropy's gradient is the prediction, a third everywhere, less the target.
    assert (1 / 3 - jax.grad(loss)(jnp.zeros((1, 3)))[0]).tolist() == pytest.approx(projected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "threshold", "loss"),
    [("qr-dqn", 1.0, 1.41667), ("iqn", 1.0, 1.41667), ("qr-dqn", 2.0, 2.20833), ("iqn", 2.0, 1.10417)],
)
def test_quantile_loss_sums_over_predictions_and_averages_over_targets(name, threshold, loss):
    online, target = distributions([0.25, 0.75], now=[[0], [2]]), distributions(next=[[1], [3], [5]])
    found = method(name, huber_threshold=threshold).loss(online, target, transition(0, 1))
    assert found.loss.tolist() == pytest.approx([loss], abs=1e-5)


@pytest.mark.parametrize("name", ["qr-dqn", "iqn"])
def test_the_next_action_is_picked_by_its_mean(name):
    # Action 1 has the higher mean, so the target is [6, 6] and is already predicted. [6, 10] would not be.
    online, target = distributions([0.25, 0.75], now=[[6, 0], [6, 0]]), distributions(next=[[0, 6], [10, 6]])
    assert method(name).loss(online, target, transition(0, 1)).loss.tolist() == [0]
