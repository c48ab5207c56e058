"""The runs under baselines/ pass the rules that they can, replay, and are what their pages say."""

import json
import re
import runpy
import statistics
from collections import defaultdict
from functools import cache
from itertools import chain, combinations

import pytest
from builders import BUDGETS, CORE, MINATAR_SCALES, SCALES
from manual import ROOT

import rl_regimes
from rl_regimes.environments.episodes import rounds_differently
from rl_regimes.harness.planning.folder_state import read_folder_state
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.readers.references.packs import SHIPPED_FOLDER
from rl_regimes.readers.study import read_study

CONTROL = SHIPPED_FOLDER / "core-control-1"
MINATAR = SHIPPED_FOLDER / "core-minatar-1"
MINATAR_SEEDS = [("minatar-100k", 5), ("minatar-1m", 3)]
# Random play's score, and that of DrQ's unaugmented dueling agent (Yarats et al. 2021).
PUBLISHED = {"kung_fu_master": (258.5, 2020.9), "road_runner": (11.5, 1491.9), "breakout": (1.7, 7.3)}
TOO_SMALL = {"REG001", "COR001", "INT005"}  # One regime, one baseline and one seed.


def final_scores(run):
    return [episode["score"] for episode in run["evaluations"][-1]["episodes"]]


def test_the_control_study_is_compliant_and_a_sample_replays(registry):
    assert rl_regimes.check(CONTROL).verdict == "compliant"
    if rounds_differently(rl_regimes.load(CONTROL).results[0].run, registry.families["control"]):
        pytest.skip("this machine's sines differ in their last bit, so a replay here proves nothing")
    report = rl_regimes.check(CONTROL, replay_sample=200)
    assert report.verdict == "compliant"
    assert [each.status for each in report.findings if each.rule == "INT010"] == ["pass"]


def test_the_page_gives_the_control_studys_scores_and_reversals():
    page, means = (ROOT / "baselines/README.md").read_text(), defaultdict(list)
    for path in CONTROL.glob("runs/*.json"):
        run = json.loads(path.read_text())
        random, threshold = SCALES[run["task"]]
        score = statistics.mean(final_scores(run))
        means[run["algorithm"], run["regime"]].append((score - random) / (threshold - random))
    # The median of two tasks is their mean.
    low, high = ({name: statistics.mean(means[name, regime]) for name in CORE} for regime in BUDGETS)
    for name in CORE:
        shown = re.search(rf"`{name}` \| \S+ \| (\S+) \(.*\) \| (\d) \| (\S+) \(.*\) \| (\d)", page).groups()
        ranks = [str(sum(other >= each[name] for other in each.values())) for each in (low, high)]
        assert shown == (f"{low[name]:.3f}", ranks[0], f"{high[name]:.3f}", ranks[1])
    reversed_pairs = sum((low[a] > low[b]) != (high[a] > high[b]) for a, b in combinations(CORE, 2))
    tau = 1 - 2 * reversed_pairs / 21
    assert f"{reversed_pairs} of the 21 pairs change places and Kendall's tau is {tau:.2f}" in page
    (shift,) = rl_regimes.analyze.ranks(CONTROL).shifts
    assert [(each.significant, each.before.low < 0) for each in shift.reversals] == [(False, True)] * reversed_pairs


@pytest.mark.parametrize("name", ["atari-dueling", "atari-c51"])
def test_an_atari_study_breaks_only_the_rules_that_its_page_names_and_a_sample_replays(name):
    findings = rl_regimes.check(ROOT / "baselines" / name, replay_sample=10).findings
    assert {each.rule for each in findings if each.level == "must" and each.status in ("fail", "unknown")} == TOO_SMALL
    assert [each.status for each in findings if each.rule == "INT010"] == ["pass"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("baselines/atari-*/runs/*.json")), ids=lambda path: path.stem)
def test_an_atari_run_is_whole_far_above_random_and_in_the_table(path):
    run = json.loads(path.read_text())
    scores = final_scores(run)
    mean, error = statistics.mean(scores), statistics.stdev(scores) / len(scores) ** 0.5
    random, published = PUBLISHED[run["task"]]
    assert (run["train_steps"], len(scores), run["changed_settings"]) == (100_000, 100, [])
    assert mean > max(2 * random, random + (published - random) / 4)  # The published score is a mean of five seeds.
    row = f"| `{run['algorithm']}` | `{run['task']}` | {mean:,.1f} ± {error:,.1f} | {random} | {published:,} |"
    assert row in (ROOT / "baselines/README.md").read_text()


@pytest.mark.parametrize(("name", "runs"), [("control", 7 * 2 * 2 * 10), ("atari-dueling", 3), ("atari-c51", 1)])
def test_a_study_file_gives_the_runs_beside_it(registry, name, runs):
    folder = ROOT / "baselines" / name
    plan = make_plan(read_study(folder / "study.toml", {}), registry)
    found = read_folder_state(plan, CONTROL if name == "control" else folder, registry)
    assert (len(found.finished), [run.task for cohort in found.pending() for run in cohort.runs]) == (runs, [])


@pytest.mark.parametrize(("regime", "seeds"), MINATAR_SEEDS)
def test_the_minatar_study_gives_the_packs_runs_with_todays_settings(registry, regime, seeds):
    study = read_study(ROOT / "baselines/minatar/study.toml", {"regimes": [regime], "seeds": seeds})
    found = read_folder_state(make_plan(study, registry), MINATAR, registry)  # This refuses a run with other settings.
    assert list(found.pending()) == []
    assert len(list(MINATAR.glob(f"runs/{regime}__*"))) == 7 * 5 * seeds


def test_the_minatar_pack_is_compliant_small_and_above_random():
    report = rl_regimes.check("core-minatar")
    assert report.verdict == "compliant"
    assert {each.status for each in report.findings if each.rule == "COR011"} == {"pass"}
    assert sum(path.stat().st_size for path in MINATAR.rglob("*.*")) < 15e6


def test_the_minatar_runs_count_as_unchanged_baselines():
    entries = [entry for scope in rl_regimes.check(MINATAR).scope for entry in scope.entries]
    assert {(entry.algorithm, entry.variant) for entry in entries} == {(name, False) for name in CORE}


@cache
def minatar_episodes(regime):
    """[algorithm][game]: the final episodes' scores of each run."""
    found = defaultdict(lambda: defaultdict(list))
    for path in sorted(MINATAR.glob(f"runs/{regime}__*.json")):
        run = json.loads(path.read_text())
        found[run["algorithm"]][run["task"]].append(final_scores(run))
    return found


def minatar_metrics(regime):
    """[algorithm][metric], worked out from the files."""
    metrics = {}
    for algorithm, by_game in minatar_episodes(regime).items():
        games = [
            [(statistics.mean(run) - random) / (reference - random) for run in by_game[game]]
            for game, (random, reference) in MINATAR_SCALES.items()
        ]
        means, runs = list(map(statistics.mean, games)), sorted(chain(*games))
        middle = runs[len(runs) // 4 : -(len(runs) // 4)]
        metrics[algorithm] = {
            "median": statistics.median(means),
            "mean": statistics.mean(means),
            "iqm": statistics.mean(middle),
        }
    return metrics


@pytest.mark.parametrize(("regime", "seeds"), MINATAR_SEEDS)
def test_the_page_gives_the_minatar_scores(regime, seeds):
    page, metrics = (ROOT / "baselines/README.md").read_text(), minatar_metrics(regime)
    (board,) = rl_regimes.leaderboard(MINATAR, regime=regime).boards
    assert {row.algorithm for row in board.rows} == set(CORE)
    for row in board.rows:
        assert list(map(len, minatar_episodes(regime)[row.algorithm].values())) == [seeds] * 5
        by_hand = metrics[row.algorithm]
        cells = [
            f"{by_hand[name]:.3f} ({row.metrics[name].low:.3f} to {row.metrics[name].high:.3f})" for name in by_hand
        ]
        assert f"| `{row.algorithm}` | {' | '.join(cells)} |" in page


@pytest.mark.parametrize(
    ("metric", "sentence"),
    [
        ("median", "By the median, {pairs} of the 21 pairs change places and Kendall's tau is {tau:.2f}."),
        ("mean", "By the mean, {pairs} pairs change places"),
        ("iqm", "by the IQM, {pairs}."),
    ],
)
def test_the_page_counts_the_minatar_reversals_and_none_is_significant(metric, sentence):
    budgets = minatar_metrics("minatar-100k"), minatar_metrics("minatar-1m")
    pairs = sum(len({each[a][metric] > each[b][metric] for each in budgets}) == 2 for a, b in combinations(CORE, 2))
    assert sentence.format(pairs=pairs, tau=1 - 2 * pairs / 21) in (ROOT / "baselines/README.md").read_text()
    (shift,) = rl_regimes.analyze.ranks(MINATAR, metric=metric).shifts
    assert [each.significant for each in shift.reversals] == [False] * pairs


def test_the_page_gives_duelings_only_clear_lead_over_a_distributional_baseline():
    clear = [
        f"`{row.rival}` in {metric.upper()}, {lead.value:.3f} ({lead.low:.3f} to {lead.high:.3f})"
        for metric in ("median", "mean", "iqm")
        for section in rl_regimes.analyze.gain(
            MINATAR, algorithm="dueling", regime="minatar-100k", metric=metric
        ).sections
        for row in section.rows
        if row.rival in ("c51", "qr-dqn", "iqn") and (lead := row.difference).low * lead.high > 0
    ]
    assert len(clear) == 1
    assert clear[0] in (ROOT / "baselines/README.md").read_text()


@pytest.mark.parametrize("task", MINATAR_SCALES)
def test_the_page_gives_dqns_curve_which_ends_above_the_published_one(task):
    page = (ROOT / "baselines/README.md").read_text()
    runs = [json.loads(path.read_text()) for path in MINATAR.glob(f"runs/minatar-1m__dqn__{task}__*.json")]
    scores = defaultdict(list)
    for evaluation in chain(*(run["evaluations"] for run in runs)):
        scores[evaluation["step"]] += [episode["score"] for episode in evaluation["episodes"]]
    curve = [statistics.mean(scores[step]) for step in range(200_000, 1_000_001, 200_000)]
    game = task.removeprefix("minatar_").replace("_", " ").title()
    ours, published = re.search(rf"\| {game} \| `dqn` \| (.*) \|\n\| \| Published .* (\S+) \|", page).groups()
    assert ours == " | ".join(f"{score:.1f}" for score in curve)
    assert curve[-1] > float(published)
    assert f"the mean of {len(runs)} seeds in `minatar-1m`" in page


def test_every_run_of_a_million_steps_is_above_random_as_the_page_says():
    page = (ROOT / "baselines/README.md").read_text()
    for algorithm, by_game in minatar_episodes("minatar-1m").items():
        for game, (random, _) in MINATAR_SCALES.items():
            for run in by_game[game]:
                assert statistics.mean(run) - random > 5 * statistics.stdev(run) / len(run) ** 0.5, (algorithm, game)
        means = (f"{statistics.mean(chain(*runs)):.1f}" for runs in by_game.values())
        assert f"| `{algorithm}` | {' | '.join(means)} |" in page


def test_the_page_gives_the_seaquest_scores_behind_its_warning_about_iqn():
    episodes = minatar_episodes("minatar-1m")

    def spread(*algorithms):
        scores = [statistics.mean(run) for name in algorithms for run in episodes[name]["minatar_seaquest"]]
        return f"{min(scores):.1f} to {max(scores):.1f}"

    scalar = spread("dqn", "double-q", "dueling", "prioritized")
    sentence = f"score {spread('iqn')}, `qr-dqn`'s {spread('qr-dqn')}, and those of the four scalar baselines {scalar}."
    assert sentence in (ROOT / "baselines/README.md").read_text()


def test_a_sample_of_the_minatar_runs_replays():
    findings = rl_regimes.check(MINATAR, replay_sample=100).findings
    assert {each.status for each in findings if each.rule == "INT010"} == {"pass"}


@pytest.mark.parametrize(("file", "runs"), [("table-1.toml", 7 * 26 * 5), ("atari-200m.toml", 7 * 57 * 5)])
def test_the_atari_studies_are_ready_to_run(registry, file, runs):
    plan = make_plan(read_study(ROOT / "baselines" / file, {}), registry)
    assert sum(len(cohort.runs) for cohort in plan.cohorts) == runs


def test_the_pages_are_current():
    expected = runpy.run_path(ROOT / "scripts/baseline_pages.py")["generated"]()
    assert {path: path.read_text() for path in expected} == expected, "run `make generated`"
