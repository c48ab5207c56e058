"""A lent environment: its budget, its evaluation, and loops that misuse it."""

import copy
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
import toys
from gymnasium.utils.env_checker import check_env
from loans import CAPACITY, TOY, always, complete, curve, handing, play, stored

import rl_regimes
from rl_regimes import InputError
from rl_regimes.environments.seeds import evaluation_seed
from rl_regimes.plugins import BudgetSpent, Device, Recurrent


@pytest.fixture
def lend(registry, tmp_path):
    registry.register(toys, "toys")
    return lambda name="mine", **changes: rl_regimes.lend(name, **({"out": tmp_path} | TOY | changes))


def test_an_endless_loop_is_stopped_at_the_budget_and_its_run_replays(lend, tmp_path):
    taken = 0
    with lend(seed=np.int64(2), settings={"rate": 0.5}, device=Device(kind="gpu", name="G")) as loan:
        loan.hand_over(always(3), CAPACITY)
        loan.env.reset()
        while True:
            with suppress(Exception):  # As a loop that retries might.
                ended = any(loan.env.step(0)[2:4])
                taken += 1
                if ended:
                    loan.env.reset()
    (run,) = stored(tmp_path)
    assert (taken, run["train_steps"], run["train_frames"], loan.final_score) == (25, 25, 50, 12)
    assert (run["seed"], run["settings"], run["device"]["kind"], run["observation"]) == (2, {"rate": 0.5}, "gpu", None)
    assert run["providers"]["algorithm"]["distribution"] == "test_lending.py"
    assert run["capacity"]["description"] == "a constant"
    seeds = [episode["seed"] for episode in run["evaluations"][-1]["episodes"]]
    assert seeds == [evaluation_seed("short", 2, 25, index) for index in range(12)]
    findings = {each.rule: each.status for each in rl_regimes.check(tmp_path, replay=True, jobs=1).findings}
    assert [findings[rule] for rule in ("INT001", "INT007", "INT010", "COR002")] == ["pass"] * 4


def test_the_last_step_ends_its_episode_so_that_a_loop_of_whole_episodes_stops_in_time(lend):
    endings = []
    with lend() as loan:
        while loan.steps < loan.budget_steps:
            loan.env.reset()
            while not any(ending := loan.env.step(0)[2:4]):
                pass
            endings.append(ending)
        loan.hand_over(always(1), CAPACITY)
    assert endings == [(True, False)] * 6 + [(False, True)]  # 6 * 4 + 1 steps.
    assert loan.final_score == 4


@pytest.mark.parametrize(
    ("handed_at", "expected"),
    [(0, {11: [12] * 2, 22: [8] * 2, 25: [4] * 12}), (12, {22: [8] * 2, 25: [4] * 12}), (25, {25: [4] * 12})],
)
def test_a_curve_point_sees_what_was_learnt_from_its_step(lend, tmp_path, handed_at, expected):
    with lend() as loan:
        loan.env.reset()
        for learnt in range(26):  # The policy plays this modulo 4, for 4 steps: 11 gives 3 * 4.
            if learnt == handed_at:
                loan.hand_over(lambda seen: np.full(len(seen), action), CAPACITY)  # noqa: B023
            action = learnt % 4
            if any(loan.env.step(0)[2:4]):
                loan.env.reset()
    assert curve(stored(tmp_path)[0]) == expected


def test_copies_share_the_budget_and_a_vector_environments_resets_are_free(lend, tmp_path):
    calls = 0
    with lend() as loan:
        loan.hand_over(always(1), CAPACITY)
        envs = gymnasium.vector.SyncVectorEnv([loan.another_env] * 3)
        envs.reset(seed=0)
        while True:
            envs.step(np.zeros(3, int))
            calls += 1
    # Four calls play three episodes and the fifth resets them. Twice that is 24 steps, and the 11th call is cut.
    assert (calls, stored(tmp_path)[0]["train_frames"]) == (10, 50)


def test_steps_that_could_not_be_counted_are_refused(lend, monkeypatch):
    with lend() as loan:
        env = loan.env
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(0)
        env.reset()
        for action in (4, -1, 1.0, [1], None):
            with pytest.raises(ValueError, match="wanted an integer from 0 to 3"):
                env.step(action)
        for thing in (env, loan):
            with pytest.raises(TypeError, match="would not count"):
                copy.deepcopy(thing)
        with monkeypatch.context() as forked:
            forked.setattr("os.getpid", lambda: -1)
            with pytest.raises(InputError, match="another process"):
                env.step(0)
        assert [env.step(np.array(2))[1:3] for _ in range(4)] == [(2, False)] * 3 + [(2, True)]
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(0)
        assert loan.steps == 4
        with suppress(BudgetSpent):
            play(env)
        loan.hand_over(always(1), CAPACITY)
    assert loan.final_score == 4
    with pytest.raises(InputError, match="the loan is over"):
        env.step(0)


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
def test_it_passes_gymnasiums_checker_and_its_seeds_are_the_runs_own(lend):
    cartpole, firsts = {"regime": "control-low", "task": "cartpole", "steps": 30, "eval_episodes": 1}, []
    tested = evaluation_seed("CartPole-v1", 0, 30, 0)
    for name, seed in [("mine", 0), ("mine", 1), ("twin", 0)]:
        with lend(name, seed=seed, **cartpole) as loan:
            firsts += [tuple(env.reset(seed=tested)[0]) for env in (loan.env, loan.another_env())]
            check_env(loan.env)
            assert (loan.budget_steps, loan.schedule_steps) == (30, 1500)
            loan.hand_over(always(0), CAPACITY)
            play(loan.env)
    assert firsts[4:] == firsts[:2]
    assert len({*firsts, tuple(gymnasium.make("CartPole-v1").reset(seed=tested)[0])}) == 5


def test_a_recurrent_policy_starts_afresh_and_hears_the_action_that_was_played(lend, tmp_path):
    heard = []

    def new_episode():
        heard.append(own := [])
        return lambda seen, action, reward: own.append((action, reward)) or len(own) - 1

    for name, epsilon in [("greedy", 0.0), ("random", 1.0)]:
        heard.clear()
        with lend(name, out=tmp_path / name, conditions={"eval_epsilon": epsilon}) as loan:
            play(loan.env, 25)
            loan.hand_over(Recurrent(new_episode), CAPACITY)
        assert len(heard) == 12
        assert all(own[0] == (None, 0) and all(action == reward for action, reward in own[1:]) for own in heard)
        assert (heard == [[(None, 0), (0, 0), (1, 1), (2, 2)]] * 12) == (name == "greedy")
    assert curve(stored(tmp_path / "greedy")[0]) == {25: [0 + 1 + 2 + 3] * 12}


def ends_early(loan):
    loan.hand_over(always(1), CAPACITY)
    play(loan.env, 24)


def hides_an_error(loan):
    loan.hand_over(lambda seen: 1 / 0, CAPACITY)
    with suppress(ZeroDivisionError):
        play(loan.env)
    loan.hand_over(always(1), CAPACITY)
    play(loan.env)


@pytest.mark.parametrize(
    ("loop", "error", "cause"),
    [
        (ends_early, InputError, "the loop ended after 24 of its 25 steps"),
        (lambda loan: play(loan.env, 25), InputError, "the loop never handed over a policy"),
        (lambda loan: play(loan.env), InputError, "stopped at the budget before it handed over a policy"),
        (lambda loan: {}["oops"], KeyError, "oops"),
        (lambda loan: loan.report({"loss": np.nan}), FloatingPointError, "its loss is nan after 0 steps"),
        (hides_an_error, ZeroDivisionError, "division by zero"),
        (handing(always(4)), RuntimeError, "chose action 4"),
        (handing(always(1.0)), ValueError, "wanted an integer for each"),
        (handing(lambda seen: 1), ValueError, "returned 1 for a batch of 2 observations"),
        (handing(lambda seen: (np.zeros(2, int), None)), ValueError, "wanted an integer for each"),
        (handing("model.zip"), InputError, "the policy is 'model.zip'"),
        (handing(always(1), 1000), InputError, "the capacity is 1000"),
        (lambda loan: handing(lambda seen: loan.env.step(0))(loan), InputError, "the policy stepped"),
    ],
)
def test_a_bad_loop_is_a_failed_run_and_has_no_score(lend, tmp_path, loop, error, cause):
    with pytest.raises(error, match=cause), lend() as loan:
        loop(loan)
    (failure,) = stored(tmp_path, "failures")
    assert cause in failure["cause"]
    assert cause in (tmp_path / "logs/toy-low__mine__short__seed0.log").read_text()
    assert (stored(tmp_path), loan.final_score) == ([], None)


def test_a_failed_run_can_be_tried_again_with_other_settings_and_an_interrupt_is_no_failure(lend, tmp_path):
    with pytest.raises(KeyboardInterrupt), lend():
        raise KeyboardInterrupt
    assert not stored(tmp_path, "failures")
    with pytest.raises(KeyError), lend(settings={"rate": 9}):
        {}["oops"]
    assert "Traceback" in next((tmp_path / "logs").iterdir()).read_text()
    assert complete(lend(settings={"rate": 1})).final_score == 4
    assert not stored(tmp_path, "failures")


def test_a_best_checkpoint_needs_the_whole_curve(lend):
    with (
        pytest.raises(InputError, match="policy at step 11"),
        lend(conditions={"score_kind": "best_checkpoint"}) as loan,
    ):
        play(loan.env)
