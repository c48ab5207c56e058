"""Installed plugins that are broken, that clash, or whose runs fail."""

import hashlib
import json

import pytest
from builders import declared
from plugin_texts import PLUGIN, TRIAL_FLAGS

from rl_regimes.api import registration

OTHER = PLUGIN.replace('"pusher"', '"other"')
METRIC = """
from rl_regimes.plugins import Metric, hookimpl
@hookimpl
def regimes_metrics():
    return [Metric("worst", "The worst task", lambda scores: scores.task_means.min(axis=-1))]
"""


def row(result, name):
    return next(line for line in result.stdout.splitlines() if line.startswith(f"{name} "))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("print('hello')\nimport no_such_thing", "No module named 'no_such_thing' (lab_bad.py, line 2)"),
        ("raise SystemExit(1)", "SystemExit"),
        (PLUGIN.replace("regimes_algorithms", "regimes_algoritms"), "did you mean regimes_algorithms"),
        (PLUGIN + "\n@hookimpl\ndef regimes_rules(): return 1 / 0", "ZeroDivisionError"),
        (PLUGIN.replace("algorithms()", "algorithms(config)"), "config"),
    ],
    ids=["import", "exit", "misspelt", "raises", "arguments"],
)
def test_a_broken_plugin_is_named_and_other_commands_go_on(regimes, install, scratch, caplog, source, words):
    install("lab", "2.1", bad=source, good=OTHER)
    checked = regimes("check", declared().write(scratch / "paper"), "--format", "json")
    assert (checked.exit_code, json.loads(checked.stdout)["verdict"]) == (0, "compliant")
    (warning,) = caplog.messages
    assert warning.startswith("Plugin bad was not loaded")
    assert warning.endswith("The plugin is from lab 2.1.")
    assert words in warning
    listed = regimes("list", "algorithms")
    assert ("lab 2.1" in row(listed, "other"), "pusher" in listed.stdout) == (True, False)
    assert regimes("run", "--algorithm", "pusher", *TRIAL_FLAGS, "--out", scratch / "out").exit_code == 2


def test_an_id_that_two_plugins_have_is_used_for_neither(regimes, install, scratch, caplog):
    install("first", "1.0", lab=PLUGIN + METRIC)
    install("second", "2.0", lab=PLUGIN + METRIC)
    trained = regimes("run", "--algorithm", "pusher", *TRIAL_FLAGS, "--out", scratch / "out")
    assert "Plugin lab of second 2.0: the algorithm 'pusher' is taken (lab)." in caplog.messages
    assert (trained.exit_code, "the plugin lab of second 2.0 has one of that name too" in trained.stderr) == (2, True)
    paper = declared().write(scratch / "paper")
    assert "lab and lab of second 2.0 both have the metric" in regimes("leaderboard", paper, "--metric", "worst").stderr
    assert regimes("leaderboard", paper).exit_code == 0


def test_a_plugin_cannot_take_a_baselines_id_or_pass_for_built_in(install, caplog):
    site = install("lab", "1.0", mine=PLUGIN.replace('"pusher"', '"Double_Q"') + METRIC)
    (site / "lab-1.0.dist-info/entry_points.txt").write_text("[rl_regimes]\nbuilt-in = lab_mine")
    registry = registration.registry()
    assert caplog.messages == ["Plugin built-in of lab 1.0: the algorithm 'Double_Q' is taken (built-in)."]
    assert registry.algorithms.find("double-q", "").builds_on == "dqn"
    assert not registry.metrics.is_built_in("worst")


@pytest.mark.parametrize("kind", ["algorithms", "environments", "regimes", "suites", "rules", "metrics", "readers"])
def test_every_list_names_the_distribution_behind_each_item(regimes, kind):
    rows = regimes("list", kind).stdout.splitlines()[2:]
    assert rows[0].split()[-2:] == ["rl-regimes", "0.1.0"]


def test_an_editable_install_is_known_by_its_source_too(regimes, install):
    site = install("lab", "1.0", editable=True, mine=PLUGIN)
    for text in (PLUGIN, f"{PLUGIN}# edited"):
        (site / "lab_mine.py").write_text(text)
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        assert row(regimes("list", "algorithms"), "pusher").split()[-2:] == ["lab", f"1.0+{digest}"]


def test_failed_runs_name_the_plugin_and_keep_their_tracebacks_while_the_others_finish(regimes, install, scratch):
    faults = ["raises", "strays", "diverges", "misshapes", "exits"]
    install("lab", "1.0", good=PLUGIN, **{f"{each}_plugin": PLUGIN.replace('"pusher"', repr(each)) for each in faults})
    chosen = [word for each in faults for word in ("--algorithm", each, "--set", f"{each}.fault={each}")]
    out = scratch / "out"
    result = regimes("run", *chosen, "--algorithm", "pusher", *TRIAL_FLAGS, "--seeds", 2, "--jobs", 1, "--out", out)
    assert result.exit_code == 1

    lines = {line.split()[2]: line for line in result.stderr.splitlines() if line.startswith("Plugin ")}
    assert {name: line.split()[1] for name, line in lines.items()} == {each: f"{each}_plugin:" for each in faults}
    assert "seeds 0 and 1 failed: KeyError: 'lost' (lab_raises_plugin.py, line 23)" in lines["raises"]
    assert "seeds 0 and 1 failed: SystemExit: 3" in lines["exits"]
    assert "seed 1 failed: the agent chose action 2; wanted one from 0 to 1" in lines["strays"]
    assert "seed 1 failed: training diverged: its loss is nan after 5 steps" in lines["diverges"]
    assert "the metric loss has the shape (2, 3)" in lines["misshapes"]

    (log,) = out.glob("logs/*raises*seed1.log")
    assert "Traceback" in log.read_text()
    assert 'raise KeyError("lost")' in log.read_text()
    assert len(list(out.glob("failures/*.json"))) == 2 + 1 + 1 + 2 + 2
    finished = [json.loads(path.read_text()) for path in sorted(out.glob("runs/*.json"))]
    kept = [(run["algorithm"], run["seed"]) for run in finished]
    assert kept == [("diverges", 0), ("pusher", 0), ("pusher", 1), ("strays", 0)]
    assert finished[1]["providers"]["algorithm"] == {"distribution": "lab", "version": "1.0"}
    assert finished[1]["providers"]["family"]["distribution"] == "rl-regimes"
