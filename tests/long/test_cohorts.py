"""The accelerator's path, on a CPU: cohorts of mixed games, and a million-step memory that stays in place."""

import math
import re
from dataclasses import replace

import jax
import numpy as np
import pytest
from cards import pretend_to_have_a_card
from manual import ROOT
from studies import checkpoints, results

import rl_regimes
from rl_regimes.baselines.common.programs import Programs
from rl_regimes.harness.launch import job
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.planning.resources import checkpoint_bytes
from rl_regimes.harness.planning.twins import pair_twins
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.readers.study import read_study

GAMES = ["pong", "qbert", "demon_attack"]
"""Each has six actions."""
UPDATES = 5
PADDED_GAMES = {"freeway": 3, "pong": 6, "alien": 18}


def cohorts(registry, algorithm, regime="atari-100k", **study):
    return make_plan(read_study(None, {"algorithms": [algorithm], "regimes": [regime], **study}), registry).cohorts


def changes(cohort):
    """What the first updates add to each run's weights: [runs, weights]."""

    def weights():
        leaves = jax.tree.leaves(trainer.agent.state.params)
        return np.concatenate([np.reshape(each, (len(cohort.runs), -1)) for each in leaves], axis=1)

    trainer = Trainer(cohort).start()
    before = weights()
    for _ in range(cohort.training.settings.learning_starts_steps + UPDATES - 1):
        trainer.step()
    return weights() - before


@pytest.mark.parametrize(("algorithm", "method"), [("prioritized", "direct"), ("iqn", "patches"), ("c51", "auto")])
def test_a_run_among_other_games_learns_as_it_does_alone(registry, algorithm, method):
    settings = {"learning_starts_steps": 150, "batch_size": 4, "convolution_method": method}
    (mixed,) = cohorts(registry, algorithm, tasks=GAMES, seeds=1, steps=200, cohort_size=3, settings=settings)
    together = changes(mixed)
    for row in (0, 2):
        (alone,) = changes(replace(mixed, runs=mixed.runs[row : row + 1]))
        assert np.linalg.norm(together[row] - alone) < 1e-3 * np.linalg.norm(alone)
    reseeded = changes(replace(mixed, runs=(mixed.runs[0], mixed.runs[1]._replace(seed=7), mixed.runs[2])))
    assert [np.array_equal(*rows) for rows in zip(together, reseeded, strict=True)] == [True, False, True]


@pytest.mark.parametrize(("algorithm", "method"), [("dueling", "direct"), ("qr-dqn", "auto")])
def test_a_run_among_games_of_other_action_sets_learns_as_it_does_alone(registry, algorithm, method):
    def learnt(cohort):
        """What the first updates add to each run's Q-values, and the actions that it took."""

        def q_values():
            params = trainer.agent.state.params
            for row, actions in enumerate(cohort.actions_by_run):
                own = jax.tree.map(lambda leaf, row=row: leaf[row], params) if len(cohort.runs) > 1 else params
                yield trainer.agent.learner.network.apply(own, None, screens, actions).q_values[:, :actions]

        trainer = Trainer(cohort).start()
        before, taken = list(q_values()), []
        for _ in range(cohort.training.settings.learning_starts_steps + UPDATES - 1):
            trainer.step()
            taken.append(trainer.actions)
        return [after - first for after, first in zip(q_values(), before, strict=True)], np.transpose(taken)

    screens = np.random.default_rng(0).integers(256, size=(4, 4, 84, 84), dtype=np.uint8)
    settings = {"learning_starts_steps": 150, "batch_size": 4, "convolution_method": method}
    study = {"tasks": list(PADDED_GAMES), "seeds": 1, "steps": 200, "cohort_size": 3, "settings": settings}
    (mixed,) = cohorts(registry, algorithm, **study)
    together, taken = learnt(mixed)
    for row, actions in enumerate(PADDED_GAMES.values()):
        (alone,), (taken_alone,) = learnt(replace(mixed, runs=mixed.runs[row : row + 1]))
        assert np.linalg.norm(together[row] - alone) < 1e-3 * np.linalg.norm(alone)
        assert taken[row].tolist() == taken_alone.tolist()
        assert set(taken[row]) == set(range(actions))


def test_a_padded_study_counts_each_run_at_its_own_size_and_replays(tmp_path):
    study = {"algorithms": ["dqn", "double-q"], "regimes": "atari-100k", "tasks": list(PADDED_GAMES), "seeds": 1}
    trial = {"steps": 110, "eval_episodes": 3, "conditions": {"max_episode_frames": 400, "eval_epsilon": 0.5}}
    rl_regimes.run(out=tmp_path, cohort_size=3, settings={"learning_starts_steps": 100}, **study, **trial)
    # The convolutions have 77,984 parameters and the hidden layer 1,606,144. Each action adds 513.
    found = [(run["task"], run["cohort_size"], run["capacity"]["parameters"]) for run in results(tmp_path).values()]
    assert sorted(found) == sorted(2 * [(game, 3, 1_684_128 + 513 * each) for game, each in PADDED_GAMES.items()])
    findings = rl_regimes.check(tmp_path, replay=True).findings
    assert {each.status for each in findings if each.rule in ("INT007", "INT010", "CAP002")} == {"pass"}


def test_table_1_on_an_h100_is_two_cohorts_an_algorithm_within_40_gb_of_disk(registry, monkeypatch):
    pretend_to_have_a_card(monkeypatch, 81_559 * 2**20)
    trained = pair_twins(make_plan(read_study(ROOT / "baselines/table-1.toml", {}), registry).cohorts)
    assert [len(each.runs) for each in trained] == [65] * 2 * 6  # Double-Q is DQN's twin.
    assert [set(each.actions_by_run) for each in trained[1::2]] == [{18}] * 6
    assert max(map(checkpoint_bytes, trained)) < 40e9


def test_a_checkpoint_of_pong_at_2000_steps_is_under_60_mb_and_within_the_estimate(registry, tmp_path):
    # Dueling's weights are among the largest, and five updates fill Adam's moments with noise.
    settings = {"learning_starts_steps": 1_996}
    (cohort,), pulses = cohorts(registry, "dueling", tasks=["pong"], seeds=1, settings=settings), iter(range(1, 10**6))
    job.run_job(job.Job(cohort, tmp_path, frozenset(), 1000, False), lambda steps: None, lambda: next(pulses) == 2_000)
    (saved,) = checkpoints(tmp_path)
    (frames,) = saved.parent.glob("0-2000.experience")
    assert saved.stat().st_size + frames.stat().st_size < 60e6
    assert saved.stat().st_size < cohort.resources.checkpoint_bytes_per_run
    assert frames.stat().st_size * 50 < cohort.resources.experience_bytes_per_run


@pytest.mark.parametrize("fraction", [0.95, 0.9])
@pytest.mark.parametrize(("gigabytes", "sizes"), [(60, [6, 5, 5]), (20, [2] * 8), (8, [1] * 16)])
def test_cohorts_are_sized_from_the_devices_memory(registry, monkeypatch, gigabytes, sizes, fraction):
    # A million frames of 84 x 84 are 7.06 GB, and a cohort may take 80% of the card, whatever JAX is allowed beyond it.
    pretend_to_have_a_card(monkeypatch, gigabytes * 1e9, fraction=fraction)
    planned = cohorts(registry, "dqn", "atari-200m", tasks=GAMES[:2], seeds=8)
    assert [len(each.runs) for each in planned] == sizes
    assert {run.task for each in planned[:2] for run in each.runs} == set(GAMES[:2])


@pytest.mark.parametrize("runs", [1, 2])
def test_no_step_copies_a_million_step_memory_or_its_priorities(registry, runs):
    (cohort,) = cohorts(registry, "prioritized", "atari-200m", tasks=["pong"], seeds=1)
    programs = Programs(cohort.algorithm.load().learner(cohort.training), runs)
    state = programs.state_shapes(padded=False)

    def shaped(dtype, *shape):
        return jax.ShapeDtypeStruct((runs, *shape) if runs > 1 else shape, dtype)

    act = programs.act.lower(state, shaped("float32", 4), shaped("uint8", 2, 84, 84)).compile()
    assert 7.0e9 < act.memory_analysis().alias_size_in_bytes / runs < 7.2e9
    for compiled in (act, programs.update.lower(state).compile()):
        used = compiled.memory_analysis()
        assert (used.output_size_in_bytes - used.alias_size_in_bytes) / runs < 1e6
        assert used.temp_size_in_bytes / runs < 0.2e9
        copied = re.findall(r"\[([\d,]+)\]\S* copy\(", compiled.as_text())
        assert not [shape for shape in copied if math.prod(map(int, shape.split(","))) % (runs * 10**6) == 0]
