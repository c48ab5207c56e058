import csv
import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import tomlkit
from builders import declared, measured, table
from site_pages import board_text, broken_links, contents, freeway, page_of, section, words

import rl_regimes
from rl_regimes.plugins import Ruling, hookimpl, rule
from rl_regimes.utils.errors import Problem


def test_the_same_inputs_give_the_same_bytes(sources, tmp_path):
    for seed in "12":  # Sets of names come in another order under another hash seed.
        command = [
            sys.executable,
            "-m",
            "rl_regimes",
            "leaderboard",
            *sources,
            "yarats2021",
            "korkmaz-table1",
            "papers-200m",
        ]
        subprocess.run([*command, "--site", tmp_path / seed], env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_the_footer_names_a_bootstrap_only_where_there_was_one(front_page, tmp_path):
    means = rl_regimes.site("yarats2021", "korkmaz-table1", out=tmp_path / "means")
    footers = [words(page.read_text().split("<footer>")[1]) for page in (front_page, means)]
    method = "95% calibrated intervals (stratified bootstrap, 200 resamples"
    assert [method in footers[0], "bootstrap" in footers[1]] == [True, False]
    assert all("not that it is honest" in footer for footer in footers)


def test_names_choose_no_path_and_run_no_formula(front_page, hostile):
    files = contents(front_page.parent)
    assert all(
        re.fullmatch(r"\w+/[0-9a-f]{16}\.\w+", name) for name in files if name.startswith(("entr", "badg", "subm"))
    )
    assert not any(
        b"<img src=x" in content or b"\x1b" in content
        for name, content in files.items()
        if name.endswith(("html", "svg"))
    )
    assert json.loads(files["data/leaderboard.json"])["boards"][0]["rows"][0]["algorithm"] == hostile
    for name in ("data/leaderboard.csv", "data/tasks.csv", "data/runs.csv"):
        cells = [cell for row in csv.reader(files[name].decode().splitlines()) for cell in row]
        assert any("1+1" in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


def test_a_badge_names_its_verdict_and_regimes(tmp_path):
    draft = declared()
    draft.manifest["claims"] = []
    section = draft.manifest["regimes"].pop("control-high")
    draft.manifest["regimes"]["<&>"] = section | {"family": "control", "suite": "control-2", "budget_steps": 15_000}
    for row in draft.find(regime="control-high"):
        row["regime"] = "<&>"
    (badge,) = rl_regimes.site(draft.write(tmp_path / "a"), out=tmp_path / "site").parent.glob("badges/*.svg")
    assert ElementTree.parse(badge).findall(".//{*}text")[1].text == "compliant under 1.0: control-low, <&> (custom)"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (
            lambda draft: draft.drop(algorithm="dqn", task="Acrobot-v1"),
            "It has no score on Acrobot-v1, and so covers 1 of 2 tasks.",
        ),
        (
            lambda draft: draft.runs.append(draft.runs[0]),
            "It has duplicate runs: dqn on CartPole-v1, seed 0 appears twice.",
        ),
        (lambda draft: draft.runs[0]["evaluations"][0]["episodes"][0].update(score=float("nan")), "not finite"),
        (lambda draft: draft.runs[0]["evaluations"][0]["episodes"].pop(), "not the protocol's"),
        (lambda draft: draft.runs[0].update(train_frames=9999), "It trained for 9,999 steps, and the budget is 1,500."),
        (lambda draft: [draft.drop(algorithm="dqn", seed=seed) for seed in (2, 3, 4)], "as few as 2 seeds"),
    ],
)
def test_an_entry_that_cannot_be_trusted_is_shown_apart(tmp_path, edit, reason):
    draft = measured()
    edit(draft)
    front_page = rl_regimes.site(draft.write(tmp_path / "a"), out=tmp_path / "site", resamples=100)
    assert reason in section(front_page, "apart")
    ranked = json.loads((tmp_path / "site/data/leaderboard.json").read_text())["boards"][0]["rows"]
    assert (len(ranked), "dqn" in [row["algorithm"] for row in ranked]) == (7, False)


def test_an_entrys_page_has_its_settings_curve_and_command(tmp_path):
    draft = measured()
    draft.runs = draft.find(algorithm="c51", regime="control-low")
    for run in draft.runs:
        run.update(settings={"atoms": 21, "n_step": 5}, changed_settings=["atoms"])
        run["conditions"]["eval_epsilon"] = 0.1
        run["evaluations"].insert(0, {"step": 750, "episodes": [{"seed": 0, "score": -1000, "steps": 1}]})
    draft.manifest = {"protocol": "1.0"}
    (page,) = rl_regimes.site(draft.write(tmp_path / "a"), out=tmp_path / "site").parent.glob("entries/*")
    text = words(page.read_text())
    assert "--algorithm c51 --regime control-low --condition eval_epsilon=0.1 --set c51.atoms=21 --seeds 5" in text
    assert "atoms 21 changed n_step 5" in text
    assert "CartPole-v1 203.3 0.400 normalised, 5 runs" in text  # 22.1 + 0.4 x 452.9
    assert '<polyline points="50.0,100.0 100.0,0.0"/>' in page.read_text()


def test_an_unreadable_source_is_listed_and_the_rest_is_built(sources, tmp_path, regimes):
    broken = table(tmp_path, "algorithm,task,score\na,pong,<b>", "broken.csv")
    result = regimes("leaderboard", broken, sources[0], "--site", tmp_path / "site")
    assert (result.exit_code, "the site was built without" in result.stderr) == (2, True)
    assert "broken.csv:2 : the score '<b>' is not" in section(tmp_path / "site/index.html", "unreadable")
    assert "mine" in board_text(tmp_path / "site/index.html")


@pytest.mark.parametrize(
    ("stage", "error"),
    [
        ("api.sites.building.load_source", RecursionError()),
        ("api.sites.building.replay_episodes", MemoryError()),
        ("api.sites.gathering.check_submission", rl_regimes.InputError(Problem("a rule", "it crashed.", "report it."))),
        ("api.sites.gathering.boards_with_entries", SystemExit(1)),
        ("reports.site.pages.render_site", KeyError("secret")),
    ],
)
def test_no_error_of_one_source_stops_the_site(tmp_path, monkeypatch, stage, error):
    good, bad = (
        table(tmp_path, f"algorithm,regime,task,seed,score\n{name},control-low,CartPole-v1,0,9", f"{name}.csv")
        for name in ("sound", "faulty")
    )
    usual = pkgutil.resolve_name(f"rl_regimes.{stage}")

    def failing(first, *rest, **keywords):
        shown = [each for each in first.sources if each.report] if hasattr(first, "sources") else first
        if "faulty.csv" in repr(shown):
            raise error
        return usual(first, *rest, **keywords)

    monkeypatch.setattr(f"rl_regimes.{stage}", failing)
    with pytest.raises(rl_regimes.InputError, match=r"built without \S*faulty.csv, which"):
        rl_regimes.site(bad, good, out=tmp_path / "site", replay=True, resamples=100)
    listed = section(tmp_path / "site/index.html", "unreadable")
    assert ("faulty.csv" in listed, "sound.csv" in listed, "secret" in listed) == (True, False, False)
    assert "sound" in (tmp_path / "site/index.html").read_text()


def test_runs_on_different_boards_are_never_averaged_or_counted_together(tmp_path):
    source = freeway(tmp_path, "a.csv", ("dqn", "atari-1m", 0, [1, 2, 3]), ("dqn", "atari-1m", 0.25, [22]))
    front_page = rl_regimes.site(source, out=tmp_path / "site", tasks="freeway")
    (page,) = (words(each.read_text()) for each in front_page.parent.glob("entries/*"))
    assert re.findall(r"freeway (\S+) \S+ normalised, (\d)", page) == [("2.0", "3"), ("22.0", "1")]
    (apart,) = json.loads((tmp_path / "site/data/not-ranked.json").read_text())
    assert "as few as 1 seed" in apart["reason"]


def test_sources_that_the_options_leave_out_and_impossible_paths_are_named(sources, tmp_path):
    odd = table(tmp_path, "algorithm,task,score\na,pong,1", os.fsdecode(b"caf\xe9.csv"))
    with pytest.raises(rl_regimes.InputError, match="the site was built without"):
        rl_regimes.site(
            sources[0], "korkmaz-table1", "yarats2021", odd, "x" * 300, out=tmp_path / "site", regime="control-low"
        )
    text = words((tmp_path / "site/index.html").read_text())
    assert "shown here: yarats2021 and korkmaz-table1." in text
    assert "2 sources could not be read" in text


def test_a_format_beside_a_site_prints_the_sites_boards(sources, tmp_path, regimes):
    printed = regimes("leaderboard", *sources, "--site", tmp_path / "site", "--format", "csv").stdout
    assert printed.splitlines() == (tmp_path / "site/data/leaderboard.csv").read_text().splitlines()


def test_an_entry_whose_runs_have_mixed_settings_says_so_and_gets_no_command(tmp_path):
    draft = measured()
    for run in draft.find(algorithm="c51", regime="control-low"):
        run.update(settings={"atoms": 11 if run["seed"] else 21}, changed_settings=["atoms"])
    front_page = rl_regimes.site(draft.write(tmp_path / "a"), out=tmp_path / "site", resamples=100)
    assert [board_text(front_page, board).count("mixed settings") for board in (0, 1)] == [1, 0]
    low, high = words(page_of(front_page, "c51").read_text()).split("In control-high")
    assert "atoms 21 (2 runs) and 11 (8 runs)" in low
    assert ("their settings differ" in low, "regimes run" in low, "regimes run" in high) == (True, False, True)


def test_small_scores_keep_their_digits(tmp_path):
    rows = [
        f"a,atari-100k,freeway,{seed},{step},{step * 1e-8 * (seed + 1)}"
        for seed in range(3)
        for step in (50_000, 100_000)
    ]
    source = table(tmp_path, "\n".join(["algorithm,regime,task,seed,step,score", *rows]))
    front_page = rl_regimes.site(source, out=tmp_path / "site", tasks="freeway", resamples=100)
    # The mean is 0.002, a human scores 29.6, and the curves span 0.0005 to 0.003.
    assert "freeway 0.0020 0.000068 normalised, 3 runs 0.0030 0.0005" in words(page_of(front_page, "a").read_text())
    assert "1 a 0.00007 " in board_text(front_page)


def test_huge_scores_are_written_with_an_exponent(tmp_path):
    rows = [
        f"{name},atari-100k,freeway,{n},{k * (n + 1) * 29.6e90}" for name, k in (("a", 1), ("b", -1)) for n in range(3)
    ]
    source = table(tmp_path, "\n".join(["algorithm,regime,task,seed,raw_score", *rows]))
    text = board_text(rl_regimes.site(source, out=tmp_path / "site", tasks="freeway", resamples=100))
    assert re.findall(r" [ab] (\S+e\+90)", text) == ["2.000e+90", "-2.000e+90"]


def test_a_table_that_the_leaderboard_refuses_is_not_ranked_on_the_site(tmp_path):
    source = table(tmp_path, "algorithm,regime,task,score\nimpossible,atari-100k,pong,117")  # Pong ends at 21.
    with pytest.raises(rl_regimes.InputError, match="for impossible") as refusal:
        rl_regimes.leaderboard(source, tasks="pong")
    with pytest.raises(rl_regimes.InputError, match="built without") as omission:
        rl_regimes.site(source, "yarats2021", out=tmp_path / "site", tasks="pong")
    assert omission.value.problems[1:] == refusal.value.problems
    assert "impossible" not in board_text(tmp_path / "site/index.html")


def test_under_another_table_an_entry_has_one_median_and_the_claims_name_theirs(tmp_path):
    scores = {"mine": "500,510,490", "dqn": "300,310,290"}
    rows = [f"{name},atari-100k,alien,{i},{x}" for name, each in scores.items() for i, x in enumerate(each.split(","))]
    table(tmp_path, "\n".join(["algorithm,regime,task,seed,score", *rows]))
    manifest = {
        "protocol": "1.0",
        "scores": ["scores.csv"],
        "regimes": {"atari-100k": {"suite": "one"}},
        "suites": {"one": {"tasks": ["alien"], "reference_scores": {"alien": {"random": 0, "reference": 1000}}}},
        "claims": [{"algorithm": "mine", "beats": "dqn", "regimes": ["atari-100k"]}],
    }
    table(tmp_path, tomlkit.dumps(manifest), "submission.toml")
    front_page = rl_regimes.site(tmp_path, out=tmp_path / "site", table="human-random", resamples=100)
    entry = words(page_of(front_page, "mine").read_text())
    assert ("median 0.039 " in entry, "0.500" in entry) == (True, False)  # (500 - 227.8) / (7127.7 - 227.8)
    (submission,) = (words(path.read_text()) for path in front_page.parent.glob("submissions/*"))
    assert "The boards use one and the human-random table, so their figures differ." in submission
    assert "0.5000 against 0.3000 for dqn" in submission


def test_a_submissions_page_explains_its_verdict_and_its_command_gives_it_again(tmp_path, regimes):
    policy = table(tmp_path, 'protocol = "1.0"\ntitle = "Measured <only>"\nevidence = "measured"', "policy.toml")
    draft = declared()
    draft.manifest["title"] = "50% & more"
    front_page = rl_regimes.site(draft.write(tmp_path / "a lab"), out=tmp_path / "site", policy=policy, resamples=100)
    (page,) = front_page.parent.glob("submissions/*")
    assert "This submission is compliant" in section(page, "verdict")
    assert "It does not meet what this benchmark's policy adds" in section(page, "verdict")
    assert "mine beats dueling, by median supported" in section(page, "claims")
    assert "Measured <only> asks for" in section(front_page.with_name("standard.html"), "policy")
    assert "fails the policy under 1.0" in next(front_page.parent.glob("badges/*")).read_text()
    assert r"title = {{50\% \& more}}" in section(page, "cite")
    assert re.search("[0-9a-f]{64}", regimes("hash", tmp_path / "a lab").stdout)[0] in section(page, "cite")
    command = re.search(r"regimes (check .*policy\.toml)", section(page, "reproduce"))[1]
    report = json.loads(regimes(*shlex.split(command), "--format", "json").stdout)
    assert (report["standard_verdict"], report["verdict"]) == ("compliant", "non_compliant")


def test_a_verdict_names_the_rules_behind_it_and_a_fix_has_its_command(tmp_path):
    draft = measured()
    draft.drop(algorithm="iqn")
    source = draft.write(tmp_path / "a")
    (page,) = rl_regimes.site(source, out=tmp_path / "site", resamples=100).parent.glob("submissions/*")
    assert "It breaks COR001 , as the findings explain." in section(page, "verdict")
    commands = [each.command for each in rl_regimes.check(source).findings if each.rule == "COR001"]
    assert [command in section(page, "rules") for command in commands] == [True, True]


def test_a_tables_page_has_the_questions_for_its_authors_and_each_rules_page_names_it(tmp_path):
    source = table(tmp_path, "algorithm,regime,task,score\na,atari-100k,pong,1")
    front_page = rl_regimes.site(source, out=tmp_path / "site", tasks="pong")
    (page,) = front_page.parent.glob("submissions/*")
    findings = rl_regimes.check(source).findings
    asked = [each.question for each in findings if each.status == "unknown" and each.question]
    assert asked
    assert all(question in section(page, "questions") for question in asked)
    rule = words((front_page.parent / "rules/REG001.html").read_text())
    assert ("Why it matters" in rule, f"It objects to {source}" in rule) == (True, True)
    assert {path.stem for path in front_page.parent.glob("rules/*")} == {each.rule for each in findings}


def test_a_plugins_rule_does_not_pass_for_one_of_the_standards(tmp_path, registry):
    @rule("LAB001", principle=0, level="must")
    def untitled(submission, registry):
        """A submission has a `<title>`."""
        yield Ruling("fail", "The submission has no title.")

    registry.register(SimpleNamespace(regimes_rules=hookimpl(lambda: [untitled])), "lab")
    site = rl_regimes.site(declared().write(tmp_path / "a"), out=tmp_path / "site", resamples=100).parent
    assert "LAB001 from a plugin" in section(site / "standard.html", "principles")
    explanation, (page,) = (site / "rules/LAB001.html").read_text(), site.glob("submissions/*")
    assert "A submission has a <code>&lt;title&gt;</code>." in explanation
    assert ("comes from a plugin" in explanation, "the verdict rests on it" in explanation) == (True, False)
    assert "This submission is compliant" in section(page, "verdict")
    assert "add --plugin for each" in section(page, "reproduce")


def test_with_no_path_the_site_has_everything_that_is_bundled_and_every_link_leads_somewhere(tmp_path, regimes):
    assert regimes("leaderboard", "--site", tmp_path, "--resamples", 100).exit_code == 0
    sources = section(tmp_path / "index.html", "sources")
    bundled = ("core-control", "core-minatar", "papers-200m", "micheli2023", "korkmaz-table1")
    assert all(name in sources for name in bundled)
    assert broken_links(tmp_path) == []
    assert [page.name for page in tmp_path.rglob("*.html") if re.search("&lt;/|&amp;#", page.read_text())] == []
    refused = regimes("leaderboard")
    assert (refused.exit_code, "there is nothing to rank" in refused.stderr) == (2, True)


def test_the_pages_grow_with_the_entries_and_not_with_their_pairs(tmp_path):
    def size(entries):
        # The order at one budget is the reverse of that at the other, so every pair reverses.
        levels = {"atari-100k": range(entries), "atari-1m": range(entries, 0, -1)}
        runs = [
            (f"agent-{n}", regime, 0, [level / 4 + n * seed / 999 for seed in range(3)])
            for regime, each in levels.items()
            for n, level in enumerate(each)
        ]
        out = tmp_path / str(entries)
        rl_regimes.site(freeway(tmp_path, f"{entries}.csv", *runs), out=out, tasks="freeway", resamples=100)
        return sum(map(len, contents(out).values()))

    small, medium, large = map(size, (20, 40, 80))
    assert (large - medium) / (medium - small) < 2.1  # A square would give 4.
