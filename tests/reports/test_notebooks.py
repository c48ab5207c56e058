"""What a notebook shows. IPython calls `_repr_markdown_`, so these tests do too."""

import dataclasses
import inspect
import re

import pytest
from builders import declared, table

import rl_regimes
from rl_regimes import analyze, theory
from rl_regimes.api.notebooks import RENDERERS
from rl_regimes.schemas.display import ShownInNotebooks, to_markdown

NAME = "<b>*x*</b>|[y](z)"
ESCAPED = r"\<b\>\*x\*\</b\>\|\[y\](z)"
TABLE_RULE = re.compile(r"^\|[-:|]+\|$", re.MULTILINE)
OPTIONS = {"tasks": "freeway", "resamples": 100}
OF_SCORES = {
    "leaderboard": lambda path: rl_regimes.leaderboard(path, **OPTIONS),
    "check": rl_regimes.check,
    "capacity": lambda path: analyze.capacity(path, **OPTIONS),
    "curves": lambda path: analyze.curves(path, **OPTIONS),
    "efficiency": lambda path: analyze.efficiency(path, algorithm="dqn", **OPTIONS),
    "gain": lambda path: analyze.gain(path, algorithm="dqn", **OPTIONS),
    "profile": lambda path: analyze.profile(path, **OPTIONS),
    "ranks": lambda path: analyze.ranks(path, **OPTIONS),
    "suite": lambda path: analyze.suite(path, **OPTIONS),
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    lines = [
        f"{algorithm},{task},{seed},{step},{level * step + seed}"
        for algorithm, level in (("dqn", 1), (NAME, 2))
        for task in ("freeway", "enduro")
        for seed in range(3)
        for step in (1, 2)
    ]
    return table(tmp_path_factory.mktemp("scores"), "\n".join(["algorithm,task,seed,step,score", *lines]))


def cells(markdown):
    rows = [line for line in markdown.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows]


@pytest.mark.parametrize("function", OF_SCORES)
def test_a_result_is_a_table_in_which_names_stay_text(scores, function):
    shown = OF_SCORES[function](scores)._repr_markdown_()
    assert TABLE_RULE.search(shown)
    assert any(ESCAPED in row for row in cells(shown))
    assert "<b>" not in shown


@pytest.mark.parametrize(
    ("result", "heading"),
    [
        (theory.regret([(4, 1), (16, 0)]), "Theorem 3.1"),
        (theory.construction(100, 0.5), "Theorem 3.2"),
        (theory.counterexample(0.2), "Proposition 4.1"),
        (theory.samples(0.1), "Section 4"),
    ],
)
def test_a_theory_result_is_a_table_under_its_own_heading(result, heading):
    shown = result._repr_markdown_()
    assert shown.startswith(f"## {heading}")
    assert TABLE_RULE.search(shown)


@pytest.mark.parametrize("module", [analyze, theory])
def test_every_public_function_returns_something_that_a_notebook_can_show(module):
    for function in filter(inspect.isfunction, (getattr(module, name) for name in module.__all__)):
        returned = inspect.signature(function).return_annotation
        assert (returned in RENDERERS, issubclass(returned, ShownInNotebooks)) == (True, True), function


def test_a_notebook_shows_what_the_command_prints(regimes, scores):
    printed = regimes("leaderboard", scores, "--task", "freeway", "--resamples", 100, "--format", "markdown").stdout
    assert OF_SCORES["leaderboard"](scores)._repr_markdown_() == printed.strip()


def test_curves_tell_a_python_caller_of_functions_and_the_command_of_flags(regimes, scores):
    shown = OF_SCORES["curves"](scores)._repr_markdown_()
    assert ("rl_regimes.plot(result)" in shown, "--plot" in shown) == (True, False)
    assert "--plot" in regimes("analyze", "curves", scores, "--task", "freeway", "--resamples", 100).stdout


def test_a_submission_is_summarised_with_a_row_for_each_entry(scores):
    submission = rl_regimes.load(scores)
    (runs,) = submission.benchmarks.values()
    header, *rows = cells(to_markdown(submission))
    assert header == ["regime", "suite", "algorithm", "tasks", "seeds", "evidence"]
    tasks = f"2 of {len(runs.suite.tasks)}"
    assert sorted(rows) == [["unstated", runs.suite.name, name, tasks, "3", "declared"] for name in (ESCAPED, "dqn")]
    assert to_markdown(dataclasses.replace(submission, benchmarks={})).endswith("This submission has no results.")


def test_a_submission_offers_its_summary_to_a_notebook(scores):
    submission = rl_regimes.load(scores)
    assert submission._repr_markdown_() == to_markdown(submission)


def test_published_means_are_not_counted_as_one_seed(tmp_path):
    submission = rl_regimes.load(table(tmp_path, "algorithm,task,score\ndqn,freeway,20"))
    assert cells(to_markdown(submission))[1][4] == "not stated"


def test_a_class_without_a_renderer_falls_back_on_its_repr():
    assert ShownInNotebooks()._repr_markdown_() is None


def test_a_leaderboard_has_a_short_repr(scores):
    leaderboard = OF_SCORES["leaderboard"](scores)
    assert repr(leaderboard) == "<Leaderboard by median: unstated (2 rows)>"
    assert repr(leaderboard.model_copy(update={"boards": leaderboard.boards * 50})).endswith("and 46 more>")


def test_a_report_has_a_short_repr_that_counts_each_rule_once(tmp_path):
    report = rl_regimes.check(declared().write(tmp_path))
    outcomes = [("A", "must", "fail"), ("A", "must", "fail"), ("B", "must", "unknown"), ("C", "should", "fail")]
    findings = tuple(
        report.findings[0].model_copy(update={"rule": rule, "level": level, "status": status})
        for rule, level, status in [*outcomes, ("D", "must", "pass")]
    )
    changed = report.model_copy(update={"title": "Ours", "verdict": "non_compliant", "findings": findings})
    assert repr(changed) == "<Report on 'Ours': non_compliant (rules: 1 failed, 1 unknown, 1 warning)>"
