"""The manual's examples work, and its tables are current."""

import inspect
import re
import shlex
import tomllib
from importlib import import_module
from types import ModuleType

import pytest
import typer
from builders import table
from manual import PAGES, ROOT, blocks, commands

import rl_regimes
from rl_regimes.cli import app
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.plugins import hooks
from rl_regimes.readers.study import read_study
from rl_regimes.testing import check_plugin

COMMAND = typer.main.get_command(app)


def first_cells(heading, page="docs/plugins.md"):
    """Return the names in the first column of the table under a page's heading."""
    section = (ROOT / page).read_text().split(f"\n{heading}\n")[1].split("\n#")[0]
    rows = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    return [found for row in rows for found in re.findall(r"`(\w+)`", row.split("|")[1])]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unknown_words(words):
    command, words = COMMAND, list(words)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    return [word for word in words if word.startswith("--") and word not in flags]


def test_links_lead_somewhere():
    for page in (ROOT / name for name in PAGES):
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            assert not anchor or anchor in anchors(linked), (page, target, anchor)


def test_each_command_that_a_page_mentions_has_those_flags():
    for page in PAGES:
        inline = re.findall(r"`(regimes [^`]+)`", (ROOT / page).read_text())
        for words in [*commands(page), *map(str.split, inline)]:
            assert words[0] != "regimes" or unknown_words(words[1:]) == [], (page, words)


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words(["analyze", "ranks", "results", "--at", "5", "--step", "5"]) == ["--step"]
    assert unknown_words(["analyze", "rank"]) == ["rank"]


def test_the_readmes_commands_for_an_algorithm_are_the_tutorials():
    readme, tutorial = (commands(page) for page in ("README.md", "docs/new-plugin.md"))
    install, *steps = commands("README.md", 1)
    assert [each for each in readme if each in tutorial] == steps
    assert f"`{shlex.join(install)}`".replace("'", '"') in (ROOT / "docs/new-plugin.md").read_text()


def test_the_manifests_read(tmp_path):
    table(tmp_path, blocks("docs/submissions.md", "csv")[0])
    published, custom = blocks("docs/submissions.md", "toml")
    assert rl_regimes.load(table(tmp_path, published, "submission.toml")).manifest.claims[0].gain == 0.11
    table(tmp_path, 'scores = ["scores.csv"]\n' + custom, "submission.toml")
    (board,) = rl_regimes.leaderboard(tmp_path, tasks="pong").boards
    assert board.regime == next(iter(tomllib.loads(custom)["regimes"]))
    assert round(board.rows[0].metrics["mean"].value, 4) == 0.0228  # (-19.75 + 20.7) / 41.7


def test_the_policy_reads(tmp_path):
    policy = table(tmp_path, blocks("docs/checking.md", "toml")[0], "policy.toml")
    report = rl_regimes.check(ROOT / "examples/drq", policy=policy)
    assert {each.rule for each in report.policy.findings} == {"policy.regimes", "policy.evidence", "INT008", "CMP004"}


def test_the_specification_has_each_regimes_figures(registry):
    rows = {
        line.split("`")[1]: line for line in (ROOT / "protocol/SPEC.md").read_text().splitlines() if line[:3] == "| `"
    }
    for name, regime in registry.regimes.items():
        conditions = regime.conditions
        if registry.is_declared(regime.family):
            figures = f"| {regime.budget_steps:,} | `{regime.suite}` | {conditions.eval_episodes} | `{regime.family}` |"
            assert rows[name].endswith(figures)
            continue
        figures = (
            f"| {regime.budget_steps:,} | `{regime.suite}` | {conditions.eval_episodes} | {conditions.eval_epsilon:g} |"
        )
        assert f"{figures} {regime.curve_episodes} every {regime.curve_every_steps:,} |" in rows[name]
    for name, suite in registry.suites.items():
        assert rows[name].endswith("| yes |" if suite.chosen_by_scores else "| no |")


def test_the_study_plans(tmp_path, registry):
    plan = make_plan(read_study(table(tmp_path, blocks("docs/training.md", "toml")[0], "study.toml"), {}), registry)
    assert sum(len(cohort.runs) for cohort in plan.cohorts) == 7 * 2 * 5 * 5


@pytest.mark.parametrize("module", ["", ".analyze", ".theory", ".testing", ".plugins", ".baselines.parts"])
def test_the_reference_lists_exactly_the_public_names(module):
    public = import_module(f"rl_regimes{module}")
    section = (ROOT / "docs/api.md").read_text().split(f"\n## `{public.__name__}`\n")[1].split("\n#")[0]
    assert sorted(re.findall(r"`(\w+)`", section)) == sorted(public.__all__)


def test_the_manual_lists_exactly_the_arguments_of_lend():
    arguments = first_cells("## `lend`", "docs/own-loop.md")
    assert sorted(arguments) == sorted(inspect.signature(rl_regimes.lend).parameters)


def test_the_reference_lists_every_hook():
    assert set(first_cells("## Hooks")) == {name for name in vars(hooks) if name.startswith("regimes_")}


def test_the_readme_links_to_every_page_of_the_manual():
    contents = (ROOT / "README.md").read_text().split("\n## Documentation\n")[1]
    pages = {page for page in PAGES if page.startswith("docs/")} - {"docs/index.md"}
    assert set(re.findall(r"\]\((docs/[^)#]+)", contents)) == pages


def test_the_references_plugin_trains_is_ranked_and_is_judged(tmp_path, registry):
    plugin = ModuleType("my_plugin")
    exec(blocks("docs/plugins.md", "python")[0], vars(plugin))
    rl_regimes.register(plugin)
    clauses = [each.name for each in check_plugin("habit", regime="levers-short").clauses]
    assert clauses == first_cells("## The contract")

    submission = rl_regimes.run(out=tmp_path, algorithms="habit", regimes="levers-short", seeds=2, jobs=1)
    (board,) = rl_regimes.leaderboard(submission, metric="worst").boards
    assert board.rows[0].metrics["worst"].value == 1  # The last lever pays 2, which is the reference score.
    (finding,) = rl_regimes.check(submission).plugin_findings
    assert (finding.status, finding.message) == ("fail", "The submission has no title.")
