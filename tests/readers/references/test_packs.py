"""Borrowing from the shipped packs: by name, by hash, and what is suggested to those who do not."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from builders import CONDITIONS, CORE, Draft, declared, measured, table
from plugin_texts import PLUGIN, TRIAL_FLAGS

import rl_regimes
from rl_regimes.readers.references import packs
from rl_regimes.readers.submissions.contents import submission_hash

CONTROL = packs.first_edition("core-control")
STUDY = 'protocol = "1.0"\nproposes = "pusher"\nalgorithms = ["pusher"]\nregimes = ["control-low", "control-high"]\n'


def paper(folder, *references, sticky=0.0):
    """Declared scores of `mine` alone, with no claim."""
    draft = declared()
    draft.rows = draft.find(algorithm="mine")
    draft.manifest |= {"algorithms": {"mine": draft.manifest["algorithms"]["mine"]}, "claims": []}
    draft.manifest["references"] = list(references)
    for regime in draft.manifest["regimes"].values():
        regime["conditions"] = CONDITIONS | {"sticky_action_probability": sticky}
    return draft.write(folder)


def findings(report, rule):
    return [each for each in report.findings if each.rule == rule and each.status != "pass"]


def rows(boards):
    return [{row.algorithm for row in board.rows} for board in boards.boards]


@pytest.fixture
def pusher(scratch, monkeypatch):
    """A plugin that is not installed, away from the current folder."""
    monkeypatch.chdir(scratch)
    Path("code").mkdir()
    return table(Path("code"), PLUGIN, "pusher_plugin.py")


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Shipped packs of a test's own. Each call adds an edition of `core-invented`, with this many seeds."""
    (folder := tmp_path / "shipped").mkdir()
    monkeypatch.setattr(packs, "SHIPPED_FOLDER", folder)
    hashes = []

    def release(seeds):
        runs = [run for run in measured().runs if run["algorithm"] != "mine" and run["seed"] < seeds]
        edition = Draft({"protocol": "1.0"}, runs=runs).write(folder / f"core-invented-{len(hashes) + 1}")
        hashes.append(submission_hash(edition))
        (folder / "editions.toml").write_text(f"core-invented = {hashes}")
        packs.shipped_packs.cache_clear()
        return edition

    yield release
    packs.shipped_packs.cache_clear()


def test_released_editions_are_never_edited():
    released = {
        "core-control-1": "833f739198d333cbbbd5cf18b90ea4d3417b977ada7a38623cf6d27a29859ca7",
        "core-minatar-1": "63cfd311fd3bf278d82f1c61e5e9d07bdae169f212ed616ca695f073360fffad",
    }
    assert {pack.folder.name: pack.sha256 for pack in packs.shipped_packs()} == released
    assert {pack.folder.name: submission_hash(pack.folder) for pack in packs.shipped_packs()} == released


def test_a_name_is_a_path(regimes):
    assert rows(rl_regimes.leaderboard("core-control", resamples=100)) == [set(CORE)] * 2
    assert regimes("hash", "core-control").stdout.strip() == CONTROL.sha256
    assert "core-control" in regimes("list", "references").stdout


@pytest.mark.parametrize("reference", ["core-control", {"sha256": CONTROL.sha256}])
def test_a_manifest_borrows_with_no_flag(tmp_path, reference):
    folder = paper(tmp_path, reference)
    report = rl_regimes.check(folder)
    assert report.verdict == "compliant"
    lenders = {entry.algorithm: entry.reference for entry in report.scope[0].entries}
    assert lenders == {"mine": None, **dict.fromkeys(CORE, "core-control")}
    assert rows(rl_regimes.leaderboard(folder, resamples=100)) == [{"mine", *CORE}] * 2


@pytest.mark.parametrize(
    "command", ["check", "leaderboard", *(f"analyze {name}" for name in rl_regimes.analyze.__all__[1:-1])]
)
def test_a_flag_borrows_for_one_command(regimes, tmp_path, command):
    draft = measured()
    draft.runs, draft.manifest["claims"] = draft.find(algorithm="mine"), []
    done = regimes(*command.split(), draft.write(tmp_path), "--reference", "core-control")
    assert (done.exit_code, "prioritized" in done.stdout) == (0, True), done.output
    assert "references" not in (tmp_path / "submission.toml").read_text()


def test_a_table_a_frame_and_a_loaded_submission_borrow(tmp_path):
    scores = paper(tmp_path) / "scores.csv"
    loaded = rl_regimes.load(scores)
    for source in (scores, loaded, rl_regimes.to_frame(loaded)):
        assert rows(rl_regimes.leaderboard(source, references="core-control", resamples=100)) == [{"mine", *CORE}] * 2
    borrowed = rl_regimes.load(scores, references="core-control")
    assert findings(rl_regimes.check(borrowed, proposes="mine"), "COR001") == []


def test_a_site_shows_what_is_borrowed(tmp_path):
    rl_regimes.site(paper(tmp_path / "paper"), out=tmp_path / "site", references="core-control", resamples=100)
    boards = rl_regimes.Leaderboard.model_validate_json((tmp_path / "site/data/leaderboard.json").read_text())
    assert rows(boards) == [{"mine", *CORE}] * 2


def test_a_run_trains_its_own_algorithm_alone_and_pins_the_hash(regimes, pusher):
    table(Path(), STUDY + "seeds = 3", "study.toml")
    for _ in range(2):
        done = regimes(
            "run", "study.toml", "--plugin", pusher, "--reference", "core-control", "--out", "out", "--jobs", 1
        )
        assert (done.exit_code, "out holds 12 runs" in done.stdout) == (0, True), done.output
    text = Path("out/submission.toml").read_text()
    assert (tomllib.loads(text)["references"], "# core-control" in text) == ([{"sha256": CONTROL.sha256}], True)
    assert rl_regimes.check("out").verdict == "compliant"


def test_a_larger_edition_changes_no_earlier_verdict(shelf, tmp_path):
    def borrowed_seeds(folder, **options):
        return rl_regimes.load(folder, **options).results[-1].seed

    first = submission_hash(shelf(seeds=3))
    pinned, named = paper(tmp_path / "pinned", {"sha256": first}), paper(tmp_path / "named", "core-invented")
    before = [rl_regimes.check(each) for each in (pinned, named)]
    shelf(seeds=5)
    assert [rl_regimes.check(each) for each in (pinned, named)] == before
    assert borrowed_seeds(pinned, references="core-invented") == "2"
    assert borrowed_seeds(paper(tmp_path / "new"), references="core-invented") == "4"


@pytest.mark.parametrize("damage", ["edited", "cut short", "deleted", "no manifest"])
def test_a_damaged_pack_is_refused(shelf, regimes, tmp_path, damage):
    edition = shelf(seeds=3)
    folder, run = paper(tmp_path / "paper", "core-invented"), edition / "runs/0.json"
    assert rl_regimes.check(folder).verdict == "compliant"
    if damage in ("edited", "cut short"):
        run.write_text(
            run.read_text().replace('"seed": 0', '"seed": 9') if damage == "edited" else run.read_text()[:99]
        )
    else:
        (run if damage == "deleted" else edition / "submission.toml").unlink()
    for words in (["check", folder], ["leaderboard", "core-invented"]):
        done = regimes(*words)
        assert (done.exit_code, "install rl-regimes again" in done.stderr) == (2, True)


def test_conditions_that_divide_are_named_by_the_check_and_the_board(tmp_path):
    folder = paper(tmp_path, "core-control", sticky=0.25)
    difference = "sticky_action_probability is 0.0 there and 0.25 here"
    assert difference in findings(rl_regimes.check(folder), "COR005")[0].message
    board = rl_regimes.leaderboard(folder, resamples=100).boards[0]
    assert (len(board.rows), any(difference in note for note in board.notes)) == (1, True)


def test_a_board_says_that_a_pinned_reference_is_missing(tmp_path):
    board = rl_regimes.leaderboard(paper(tmp_path, {"sha256": "a" * 64}), resamples=100).boards[0]
    assert any(f"borrows from {'a' * 64}, which is not on this machine" in note for note in board.notes)


def test_a_pack_of_other_regimes_and_a_misspelt_one_are_reported(regimes, tmp_path, caplog):
    scores = table(tmp_path, "algorithm,game,score\nmine,pong,3\n")
    rl_regimes.leaderboard(scores, regime="atari-100k", references="core-control")
    assert "core-control lends nothing here: it has control-low and control-high" in caplog.text
    done = regimes("check", scores, "--reference", "core-contrl")
    assert (done.exit_code, "use core-control" in done.stderr) == (2, True)


def test_a_plan_is_told_which_pack_to_borrow_and_what_that_saves(pusher):
    rl_regimes.register(pusher)
    low, _ = findings(rl_regimes.check(study := table(Path(), STUDY, "study.toml")), "COR001")
    runs = [json.loads(path.read_text()) for path in CONTROL.folder.glob("runs/control-low*")]
    minutes = sum(run["train_seconds"] / run["cohort_size"] for run in runs) / 60
    shown = re.search(r"its 140 runs in control-low, which took about ([\d.]+) (min|s) of one core", low.fix)
    assert float(shown[1]) / (60 if shown[2] == "s" else 1) == pytest.approx(minutes, abs=0.06)
    assert low.command is None
    study.write_text(re.search(r"references = \[.*\]", low.fix)[0] + "\n" + STUDY)
    assert rl_regimes.check(study).verdict == "compliant"


def test_no_pack_is_suggested_under_other_conditions(tmp_path):
    assert "core-control" not in findings(rl_regimes.check(paper(tmp_path, sticky=0.25)), "COR001")[0].fix


@pytest.mark.parametrize("borrows", [True, False])
def test_following_the_suggested_command_trains_no_baseline(regimes, pusher, borrows):
    table(Path(), STUDY + "seeds = 3\n" + ('references = ["core-control"]' if borrows else ""), "study.toml")
    regimes("run", "study.toml", "--plugin", pusher, "--regime", "control-low", "--out", "out", "--jobs", 1)
    report = rl_regimes.check("out")
    assert any(re.search("core |dqn", each.command or "") for each in report.findings) != borrows
    command = findings(report, "REG001")[0].command
    assert "--algorithm pusher --regime control-high" in command
    assert f"--plugin {pusher}" in command
    assert regimes(*shlex.split(command)[1:], "--jobs", 1).exit_code == 0
    assert rl_regimes.check("out").verdict == "compliant"
    assert {path.name.split("__")[1] for path in Path("out/runs").iterdir()} == {"pusher"}


def test_a_check_without_the_plugin_still_names_it(regimes, pusher):
    table(Path(), STUDY, "study.toml")
    regimes("run", "study.toml", "--plugin", pusher, "--regime", "control-low", "--out", "out", "--jobs", 1)
    rl_regimes.api.registration.registry.cache_clear()
    shutil.rmtree("code")
    assert "--plugin pusher_plugin.py" in findings(rl_regimes.check("out"), "REG001")[0].command


def test_more_seeds_than_the_pack_has_suggest_no_retraining(shelf, tmp_path):
    shelf(seeds=3)
    fewer = findings(rl_regimes.check(paper(tmp_path / "paper", "core-invented")), "COR006")
    assert [each.command for each in fewer] == [None, None]


def test_a_folder_that_nothing_pins_is_reported_and_one_named_as_a_pack_does_not_hide_it(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for name in ("lab", "core-control"):
        measured().write(Path(name))
    assert len(rl_regimes.load(paper(Path("paper")), references=["lab", "core-control"]).algorithms) == 8
    assert [message.split(",")[0] for message in caplog.messages] == ["lab lends nothing here"]


def test_a_name_can_join_references_that_are_written_as_sections(regimes, pusher):
    Path("out").mkdir()
    text = f'protocol = "1.0"\n[algorithms.pusher]\n[[references]]\nsha256 = "{"a" * 64}"\n'
    manifest = table(Path("out"), text, "submission.toml")
    words = ["--plugin", pusher, "--algorithm", "pusher", *TRIAL_FLAGS, "--seeds", 1, "--reference", "yarats2021"]
    assert regimes("run", *words, "--out", "out").exit_code == 0
    assert tomllib.loads(manifest.read_text())["references"] == [{"sha256": "a" * 64}, "yarats2021"]
