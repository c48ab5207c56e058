from types import SimpleNamespace

import numpy as np
import pytest
import toys
from builders import declared, table

import rl_regimes
from rl_regimes.api.registration import registry
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.plugins import Algorithm, hookimpl
from rl_regimes.readers.study import read_study


def plan(path=None, **arguments):
    return make_plan(read_study(path, arguments), registry())


def test_every_mistake_is_reported_at_once_with_the_nearest_names(regimes, tmp_path):
    flags = "--algorithm dqn --algorithm duelng --regime atari-100k --regime atari-1k --task pnog --set learning_rat=1"
    result = regimes("run", *flags.split(), "--set", "batch_size=0", "--out", tmp_path / "out")
    assert result.exit_code == 2
    for nearest in ("dueling", "atari-1", "pong", "learning_rate"):
        assert f"did you mean {nearest}" in result.stderr
    assert "batch_size: found 0" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "add --regime"),
        ("--regime control-low --suite atari-26", "has no control tasks"),
        ("--regime atari-100k --suite atari-5 --task pong", "one or the other"),
        ("--regime control-low --set n_step", "KEY=VALUE"),
        ("--regime control-low --set n_step=true", "valid integer"),
        ("--regime control-low --set n_step=500", "at least n_step"),
        ("--regime control-low --set learning_rate=nan", "finite"),
        ("--regime control-low --set dqn.atoms=3", "unknown setting 'atoms'"),
        ("--regime control-low --set c52.atoms=3", "did you mean c51"),
        ("--regime control-low --set eval_epsilon=0.1", "condition of the regime"),
        ("--regime control-low --seeds 99999999", "over the limit"),
    ],
)
def test_impossible_studies_are_refused(regimes, tmp_path, flags, message):
    result = regimes("run", *flags.split(), "--out", tmp_path)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_condition_that_the_tasks_cannot_obey_is_refused(regimes, tmp_path):
    text = 'protocol = "1.0"\nregimes = ["control-low"]\nconditions = { sticky_action_probability = 0.25 }'
    assert "no such condition" in regimes("run", table(tmp_path, text, "study.toml"), "--out", tmp_path).stderr


def test_an_imported_algorithm_is_not_trained_beside_its_own_scores(regimes, tmp_path):
    draft = declared()
    for section in draft.manifest["regimes"].values():
        section["conditions"]["eval_episodes"] = 20
    result = regimes("run", "--algorithm", "dqn", "--regime", "control-low", "--out", draft.write(tmp_path))
    assert (result.exit_code, "already has scores of dqn" in result.stderr) == (2, True)


def test_rows_that_name_no_regime_keep_theirs_when_another_is_added(tmp_path, registry):
    registry.register(toys, "toys")
    table(tmp_path, "algorithm,task,score\nmine,cartpole,1")
    table(tmp_path, 'protocol = "1.0"\nscores = ["scores.csv"]\n[regimes.control-low]', "submission.toml")
    submission = rl_regimes.run(out=tmp_path, algorithms="steady", regimes="toy-low", seeds=1, jobs=1)
    assert {(each.algorithm, each.regime) for each in submission.results} == {
        ("mine", "control-low"),
        ("steady", "toy-low"),
    }


def test_a_condition_flag_overrides_the_files_and_keeps_its_others(tmp_path, regimes, registry):
    registry.register(toys, "toys")
    study = table(
        tmp_path, 'protocol = "1.0"\nconditions = { eval_epsilon = 0.1, score_kind = "best_checkpoint" }', "s.toml"
    )
    flags = "--algorithm steady --regime toy-low --seeds 1 --jobs 1 --condition eval_epsilon=0.5"
    assert regimes("run", study, *flags.split(), "--out", tmp_path / "out").exit_code == 0
    conditions = rl_regimes.load(tmp_path / "out").results[0].conditions
    assert (conditions.eval_epsilon, conditions.score_kind) == (0.5, "best_checkpoint")


def test_an_algorithm_that_lacks_its_framework_is_named(regimes, registry, tmp_path):
    needy = Algorithm("needy", "Imports what is not there", lambda: __import__("absent"))
    registry.register(SimpleNamespace(regimes_algorithms=hookimpl(lambda: [needy])), "lab")
    result = regimes("run", "--algorithm", "needy", "--regime", "control-low", "--out", tmp_path)
    assert (result.exit_code, "needy (lab): the algorithm cannot be loaded: ModuleNotFoundError" in result.stderr) == (
        2,
        True,
    )


def test_an_out_that_is_a_file_is_refused(regimes, tmp_path):
    result = regimes("run", "--regime", "control-low", "--out", table(tmp_path, "mine"))
    assert (result.exit_code, "cannot be written" in result.stderr) == (2, True)


def test_flags_override_the_file_and_one_algorithms_setting_wins(tmp_path):
    text = """protocol = "1.0"
        algorithms = ["DDQN", "c51"]
        regimes = ["control-low"]
        suite = "control-2"
        seeds = 9
        [settings]
        c51.n_step = 4
        c51.batch_size = 8
        batch_size = 16
        atoms = 11"""
    made = plan(table(tmp_path, text, "study.toml"), seeds=np.int64(2), tasks=["cartpole"], settings={"n_step": 2})
    double, c51 = made.cohorts
    assert double.runs == tuple(("control-low", "double-q", "CartPole-v1", seed) for seed in (0, 1))
    assert (double.training.settings.n_step, c51.training.settings.n_step, c51.training.settings.atoms) == (2, 2, 11)
    assert (double.training.settings.batch_size, c51.training.settings.batch_size) == (16, 8)


def test_a_trial_leaves_schedules_as_they_are():
    (cohort,) = plan(algorithms=["dqn"], regimes=["atari-200m"], tasks=["pong"], seeds=1, steps=600_000).cohorts
    assert (cohort.training.steps, cohort.training.schedule_steps) == (600_000, 50_000_000)
    assert (cohort.training.settings.optimizer, cohort.changed_settings) == ("rmsprop", ())
    assert cohort.regime.evaluation_steps == [250_000, 500_000, 600_000]
