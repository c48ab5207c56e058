"""What an author with a table of MinAtar scores is told, and what is said of the pack's tuning in each regime."""

import pytest
from builders import CORE, table

import rl_regimes

GAMES = ("asterix", "breakout", "freeway", "seaquest", "space_invaders")
REGIMES = ("minatar-100k", "minatar-1m")
CONDITIONS = "{ score_kind = 'final', sticky_action_probability = 0.1, eval_epsilon = 0.01, eval_episodes = 50 }"


def scores(folder, regimes=REGIMES, **stated):
    columns, cells = "".join(f",{name}" for name in stated), "".join(f",{value}" for value in stated.values())
    rows = [
        f"mine,{regime},{game},{seed},{9 + seed}{cells}" for regime in regimes for game in GAMES for seed in range(3)
    ]
    return table(folder, "\n".join([f"algorithm,regime,game,seed,score{columns}", *rows]))


def paper(folder, about):
    scores(folder)
    sections = "".join(f"[regimes.{name}]\nconditions = {CONDITIONS}\n" for name in REGIMES)
    head = 'protocol = "2.0"\nproposes = "mine"\nscores = ["scores.csv"]\nreferences = ["core-minatar"]\n'
    table(folder, f"{head}{sections}[algorithms.mine]\n{about}", "submission.toml")
    return folder


def objections(report, rule):
    return [each for each in report.findings if each.rule == rule and each.objects]


@pytest.mark.parametrize(("stated", "differs"), [({}, False), ({"max_episode_frames": 500}, True)])
def test_a_table_differs_from_the_pack_only_in_a_frame_limit_that_it_states(tmp_path, stated, differs):
    report = rl_regimes.check(scores(tmp_path, **stated), proposes="mine", references="core-minatar")
    assert bool(objections(report, "COR013")) == differs
    assert report.verdict == ("non_compliant" if differs else "incomplete")


def test_a_regime_that_the_pack_lacks_is_named(tmp_path):
    report = rl_regimes.check(scores(tmp_path, ["minatar-100k", "minatar-5m"]), references="core-minatar")
    (lacking,) = objections(report, "COR001")
    assert lacking.message.endswith("There are no scores from minatar-5m in core-minatar.")


def test_a_pack_of_other_regimes_is_not_blamed_when_conditions_divide_a_table_from_its_own_pack(tmp_path):
    path = scores(tmp_path, sticky_action_probability=0)
    report = rl_regimes.check(path, references=["core-control", "core-minatar"])
    assert objections(report, "COR005")
    assert ["core-control" in each.message for each in objections(report, "COR001")] == [False, False]


@pytest.mark.parametrize("command", ["init {out} --from {table}", "import tidy {table} --out {out}"])
def test_a_new_manifest_takes_the_games_family_from_the_regime_and_offers_the_pack(regimes, tmp_path, command):
    # On Atari these scores would be far below random play, so the names alone are ambiguous.
    path = table(tmp_path, "\n".join(["algorithm,game,seed,score", *(f"mine,{game},0,9" for game in GAMES)]))
    done = regimes(*command.format(out=tmp_path / "out", table=path).split(), "--regime", "minatar-100k")
    assert done.exit_code == 0, done.output
    assert {each.task for each in rl_regimes.load(tmp_path / "out").results} == {f"minatar_{game}" for game in GAMES}
    assert '# references = ["core-minatar"]' in (tmp_path / "out/submission.toml").read_text()


def test_an_analysis_of_a_subset_asks_for_tasks(regimes):
    done = regimes("analyze", "suite", "core-minatar", "--resamples", 100)
    assert (done.exit_code, "--task" in done.stderr, "use minatar-5" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("about", "shortfall"),
    [
        ("tuning_trials = 0", None),
        ("tuning_trials = 3\ntuning_trials_in = { minatar-1m = 0 }", None),
        ("tuning_trials = 3", "as few as 0 for dqn, double-q, dueling, prioritized, qr-dqn and iqn in minatar-1m."),
        ("tuning_trials = 0\ntuning_trials_in = { minatar-100k = 4 }", "c51, qr-dqn and iqn in minatar-100k."),
    ],
)
def test_tuning_is_compared_within_each_regime(tmp_path, about, shortfall):
    found = objections(rl_regimes.check(paper(tmp_path, about)), "COR007")
    assert [each.message.endswith(shortfall) for each in found] == ([True] if shortfall else [])


def test_tuning_in_an_unknown_regime_is_refused(tmp_path):
    with pytest.raises(rl_regimes.InputError, match=r"algorithms\.mine\.tuning_trials_in.*minatar-1n"):
        rl_regimes.load(paper(tmp_path, "tuning_trials_in = { minatar-1n = 2 }"))


def test_a_paper_says_at_which_budget_the_baselines_were_tuned(regimes, tmp_path):
    done = regimes("paper", paper(tmp_path, "tuning_trials = 2"), "--out", tmp_path / "tex", "--resamples", 100)
    assert done.exit_code == 0, done.output
    setup = " ".join((tmp_path / "tex/setup.tex").read_text().split())
    assert "The settings of mine were chosen from 2 trials." in setup
    assert "At 1,000,000 steps, the settings of C51 were chosen from 4 trials." in setup
    at_100k = setup.split("At 100,000 steps, the settings of ")[1].split(" were chosen from 3 trials.")[0]
    assert len(at_100k.replace(" and ", ", ").split(", ")) == len(CORE)
