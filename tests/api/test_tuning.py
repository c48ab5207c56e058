"""Searches over the toy agent's action. Its score on the task `short` is 4 times that action, normalised by 8."""

import tomllib

import pytest
import toys
from builders import table
from hypothesis import given
from hypothesis import strategies as st

import rl_regimes
from rl_regimes.harness.planning.resolve import resolve_study
from rl_regimes.harness.planning.search import _points
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.files.manifest import AlgorithmEntry
from rl_regimes.schemas.files.study import Range
from rl_regimes.utils.errors import Problems

STUDY = """protocol = "2.0"  # My own comment.
algorithms = ["steady"]
regimes = ["toy-low"]
tasks = ["short"]
seeds = 2
"""
# The task has actions 0 to 3, so the agent that takes action 4 crashes.
SPACES = "[tuning.spaces.steady]\naction = { low = 0, high = 4 }\n[tuning.spaces.other]\naction = [-1, 0, 1, 2, 9]\n"
SEARCH = f"[tuning]\ntrials = 5\nseeds = [7, 8]\n{SPACES}"
BOLD = '[variants.bold]\nof = "steady"\nsettings = { action = 3 }\n'


@pytest.fixture(autouse=True)
def _toys(registry):
    rl_regimes.register(toys)


def tune(tmp_path, text=SEARCH):
    return rl_regimes.tune(table(tmp_path, STUDY + text, "study.toml"), out=tmp_path / "tuned", jobs=1, progress=False)


def test_the_planted_best_is_found_and_its_runs_carry_their_trials(tmp_path):
    tuning = tune(tmp_path)
    scores = {trial.settings["action"]: trial.score for trial in tuning.trials if trial.algorithm == "steady"}
    assert scores == {0: 0, 1: 0.5, 2: 1, 3: 1.5, 4: None}
    assert {trial.algorithm: trial.settings for trial in tuning.trials if trial.chosen} == {
        "steady": {"action": 3},
        "other": {"action": 2},
    }
    assert {path.stem[-5:] for path in (tmp_path / "tuned/trials/runs").iterdir()} == {"seed7", "seed8"}
    text = (tmp_path / "tuned/study.toml").read_text()
    assert ("# My own comment." in text, "tuning" in tomllib.loads(text)) == (True, False)

    results = rl_regimes.run(tuning.study, out=tmp_path / "results", jobs=1, progress=False)
    found = {(each.algorithm, each.seed, each.score, each.run.tuning_trials) for each in results.results}
    assert found == {(name, seed, score, 5) for name, score in (("steady", 12), ("other", 8)) for seed in "01"}
    manifest = tmp_path / "results/submission.toml"
    regime = results.results[0].regime
    understated = f"tuning_trials = 0\ntuning_trials_in = {{ {regime} = 0 }}"
    manifest.write_text(manifest.read_text().replace("tuning_trials = 5", understated))
    entry = rl_regimes.load(tmp_path / "results").entry("steady")
    assert (entry.tuning_trials, entry.trials_in(regime)) == (5, 5)

    options = {"algorithms": "steady", "jobs": 1, "progress": False}
    changed = rl_regimes.run(tuning.study, out=tmp_path / "changed", settings={"action": 1}, **options)
    assert {(each.score, each.run.tuning_trials) for each in changed.results} == {(4, None)}
    assert changed.entry("steady").tuning_trials is None
    with pytest.raises(rl_regimes.InputError, match="reports seeds 0 to 7, and tuning uses 7"):
        rl_regimes.run(tuning.study, out=tmp_path / "more", seeds=8, **options)


def test_an_interrupted_search_resumes_to_the_same_choice_and_keeps_its_trials(tmp_path, regimes):
    tune(tmp_path, SEARCH.replace("trials = 5", "trials = 3"))
    kept, *lost = sorted((tmp_path / "tuned/trials/runs").iterdir())
    written = kept.stat().st_mtime_ns
    lost[-1].unlink()
    resumed = tune(tmp_path)
    assert (kept.stat().st_mtime_ns, lost[-1].exists()) == (written, True)
    assert [trial.settings for trial in resumed.trials if trial.chosen] == [{"action": 3}, {"action": 2}]

    again = regimes("tune", tmp_path / "study.toml", "--out", tmp_path / "tuned", "--plugin", "toys")
    assert "study.toml --plugin toys --out results" in again.stdout
    assert (again.exit_code, again.stderr, again.stdout.count("chosen"), again.stdout.count("failed")) == (0, "", 2, 3)
    with pytest.raises(rl_regimes.InputError, match="in this folder, and is now"):
        tune(tmp_path, SEARCH.replace("-1, 0, 1, 2, 9", "9, 2, 1, 0, -1"))


def test_an_algorithm_whose_every_trial_fails_has_no_choice(tmp_path):
    with pytest.raises(rl_regimes.RunFailedError, match=r"Every trial of steady failed, the first because .*toy fault"):
        tune(tmp_path, '[tuning.spaces.steady]\nfault = ["raises"]')
    assert not (tmp_path / "tuned/study.toml").exists()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "the study has no search space"),
        (SEARCH.replace("action = [", "acton = ["), "tuning.spaces.other.acton: unknown setting 'acton'"),
        (SEARCH.replace("other", "othr"), "unknown algorithm 'othr'"),
        (SEARCH.replace("[7, 8]", "[1, 8]"), "reports seeds 0 to 1, and tuning uses 1"),
        (SEARCH.replace("trials = 5", "trials = 6"), "only 5 different points, and every algorithm gets 6"),
        (SPACES, "steady has a range and other has 5 points"),
        (SEARCH.replace("high = 4", "high = 0"), r"high \(0\) must be above low"),
        (SEARCH.replace("high = 4", "high = 4, log = true"), r"low \(0\) must be above 0"),
        (SEARCH.replace("9]", '"left"]'), r"the settings of other-trial\d: action"),
        (f"settings.action = 1\n{SEARCH}", r"action is searched, and \[settings\] also fixes it"),
        (SEARCH.replace("trials = 5", 'regimes = ["toy-lo"]'), "unknown regime in this study 'toy-lo'"),
        (SEARCH + BOLD.replace("action", "acton"), "setting bold.acton: unknown setting 'acton'"),
        (SEARCH.replace("other", "bold") + BOLD, r"action is searched, and \[variants.bold\] also fixes it"),
    ],
)
def test_a_bad_search_is_refused_by_name_before_any_training(tmp_path, text, says):
    with pytest.raises(rl_regimes.InputError, match=says):
        tune(tmp_path, text)
    assert not (tmp_path / "tuned").exists()


def test_a_budget_that_is_too_small_is_refused_although_no_trial_trains_at_it(tmp_path):
    text = 'protocol = "2.0"\nalgorithms = ["dqn"]\nregimes = ["control-low"]\nbudgets = [100, 1500]\n'
    text += '[tuning]\nregimes = ["control-low"]\nspaces.dqn.learning_rate = [1e-3]'
    with pytest.raises(rl_regimes.InputError, match="100 steps ends before dqn would learn anything"):
        rl_regimes.tune(table(tmp_path, text, "study.toml"), out=tmp_path / "tuned")
    assert not (tmp_path / "tuned").exists()


@pytest.mark.parametrize(
    ("rate", "override", "marked", "trials"),
    [(3e-3, "", True, 4), (1e-3, "", False, 4), (3e-3, "settings.dqn.learning_rate = 0.1", False, None)],
)
def test_the_manifest_says_only_what_is_true_of_a_tuned_baseline(tmp_path, registry, rate, override, marked, trials):
    text = f'protocol = "2.0"\nregimes = ["control-low"]\n{override}\n'  # The standard rate there is 0.001.
    text += f"[tuned.DQN]\ntrials = 4\nseeds = [1000]\nsettings.learning_rate = {rate}"
    about = resolve_study(read_study(table(tmp_path, text, "study.toml"), {}), registry, Problems()).study.about
    entry = about.get("dqn", AlgorithmEntry())
    assert (bool(entry.variant), entry.tuning_trials) == (marked, trials)


def test_the_tuned_study_never_replaces_the_users_own(tmp_path):
    with pytest.raises(rl_regimes.InputError, match="would replace"):
        rl_regimes.tune(table(tmp_path, STUDY + SEARCH, "study.toml"), out=tmp_path)


@given(st.integers(1, 16))
def test_trials_cover_a_log_range_evenly_and_more_trials_keep_the_first(trials):
    space = {"rate": Range(low=1e-5, high=1e-1, log=True), "size": (8, 16)}
    points = _points("a", space, 16)
    assert _points("a", space, trials) == points[:trials]
    assert [sum(10.0**-power > each["rate"] >= 10.0 ** -(power + 1) for each in points) for power in (1, 2, 3, 4)] == [
        4
    ] * 4
