"""The layout of a report follows from its data, whatever its titles and messages say."""

import pytest
from builders import declared

import rl_regimes
from rl_regimes import Report
from rl_regimes.reports.text import check
from rl_regimes.reports.text.markup import MARKDOWN, TEXT
from rl_regimes.schemas.results.report import Finding, PolicyVerdict

UNKNOWN = Finding(rule="XYZ001", principle=1, level="must", status="unknown", message="No size.", question="How big?")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    draft = declared()
    draft.drop(algorithm="iqn")
    return rl_regimes.check(draft.write(tmp_path_factory.mktemp("runs")))


@pytest.mark.parametrize(("kind", "title", "listed"), [("policy", "Demands", True), ("plugins", "Policy rules", False)])
def test_a_sections_kind_decides_whether_its_unknowns_are_listed(report, monkeypatch, kind, title, listed):
    monkeypatch.setattr(check, "_sections", lambda report: [check._Section(kind, title, [UNKNOWN])])
    text = check.render_report(report.model_copy(update={"kind": "table"}), TEXT)
    assert ("XYZ001 unknown: No size." in text) == listed


def test_a_tables_unknowns_become_questions_except_under_a_policy(report):
    demand = UNKNOWN.model_copy(update={"rule": "policy.regimes", "question": "How long?"})
    policy = PolicyVerdict(title="Ours", verdict="incomplete", findings=(demand,))
    table = report.model_copy(update={"kind": "table", "plugin_findings": (UNKNOWN,), "policy": policy})
    text = check.render_report(table, TEXT)
    assert "Policy: Ours\n- policy.regimes unknown: No size." in text
    assert ("XYZ001 unknown" in text, "How big? (XYZ001)" in text) == (False, True)


def test_the_checklist_states_a_requirement_once_and_keeps_every_other_message(report):
    text = check.render_report(report, MARKDOWN)
    findings = {finding.rule: finding for finding in report.findings}
    passed, failed = findings["REG001"], findings["COR001"]
    assert (passed.status, passed.detail, text.count(MARKDOWN.text(passed.requirement))) == ("pass", None, 1)
    assert MARKDOWN.bullet(failed.message, "  ") in text.splitlines()
    informative = passed.model_copy(update={"message": "Two regimes were run."})
    assert "  - Two regimes were run." in check.render_report(
        report.model_copy(update={"findings": (informative,)}), MARKDOWN
    )


@pytest.mark.parametrize("markup", [TEXT, MARKDOWN])
def test_a_report_read_back_from_json_is_equal_and_renders_alike(report, markup):
    again = Report.model_validate_json(report.model_dump_json())
    assert again == report
    assert check.render_report(again, markup) == check.render_report(report, markup)


def test_a_findings_detail_is_in_neither_the_json_nor_its_schema():
    assert "detail" not in UNKNOWN.model_dump()
    assert "detail" not in Finding.model_json_schema(mode="serialization")["properties"]
