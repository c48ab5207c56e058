"""A check's report for people to read. Text shows what did not pass; Markdown is a checklist of every rule."""

from collections.abc import Iterable, Iterator, Sequence

from rl_regimes.reports.text.check_tables import claim_blocks, entry_blocks
from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.results.report import NUMERALS, Finding, Report, Scope
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

VERDICTS = {"compliant": "compliant", "non_compliant": "not compliant", "incomplete": "incomplete"}
MEANINGS = {
    "compliant": "every MUST rule that this check can reach holds",
    "non_compliant": "a MUST rule fails",
    "incomplete": "no MUST rule fails, but a fact is missing",
}


def render_report(report: Report, markup: Markup) -> str:
    rows = [
        [NUMERALS[each.principle], each.title, _warnings(report, each.principle), VERDICTS[each.verdict]]
        for each in report.principles
    ]
    blocks = [
        markup.heading(f"{report.title}: protocol {report.protocol}", level=1),
        markup.table(["", "principle", "warnings", "verdict"], rows, right=["warnings"]),
    ]
    if report.kind != "plan":
        blocks += [*entry_blocks(report, markup), *claim_blocks(report, markup)]
    blocks += _sections(report, markup)
    if report.kind == "table":
        blocks += _questions(report, markup)
    if report.unread_columns:
        unread = listing(report.unread_columns)
        blocks.append(markup.paragraph(f"Columns that were not read, and so not checked: {unread}."))
    return "\n\n".join([*blocks, *_conclusion(report, markup)])


def render_warnings(report: Report, markup: Markup) -> str:
    """What stands against a plan, for `run` to print before it trains. Empty if nothing does."""
    sections = list(_sections(report, markup))
    opening = f"Once trained, this submission will be {VERDICTS[report.verdict]} at best. Training goes ahead."
    if report.verdict == "compliant":
        opening = "This study can be compliant, with these warnings."
    return "\n\n".join([markup.paragraph(opening), *sections]) + "\n" if sections else ""


def _warnings(report: Report, principle: int) -> str:
    warned = {
        each.rule for each in report.findings if each.principle == principle and each.level == "should" and each.objects
    }
    return str(len(warned) or "")


def _sections(report: Report, markup: Markup) -> Iterator[str]:
    sections = {
        f"{NUMERALS[each.principle]}. {each.title}": [one for one in report.findings if one.principle == each.principle]
        for each in report.principles
    }
    sections["Plugins' rules, which do not change the standard's verdict"] = list(report.plugin_findings)
    if report.policy:
        sections[f"Policy: {report.policy.title}"] = list(report.policy.findings)
    for title, findings in sections.items():
        if markup.markdown:
            lines = list(_checklist(findings, markup))
        else:
            # A reviewer cannot mend a table, so what it leaves unknown is put as a question instead.
            asked = report.kind == "table" and not title.startswith("Policy")
            lines = list(_objections([each for each in findings if not (asked and _is_question(each))], markup))
        if lines:
            yield markup.heading(title) + ("\n\n" if markup.markdown else "\n") + "\n".join(lines)


def _objections(findings: Sequence[Finding], markup: Markup) -> Iterator[str]:
    """A MUST comes before a warning, and a rule's reason is given once."""
    objecting = sorted((each for each in findings if each.objects), key=lambda each: each.level == "should")
    said = set()
    for name, found in grouped(objecting, lambda finding: finding.rule).items():
        found = [each for each in found if each.message not in said]
        said |= {each.message for each in found}
        for alike in grouped(found, lambda finding: (finding.status, finding.fix)).values():
            first = alike[0]
            label = first.status if first.level == "must" else "warning"
            yield markup.bullet(f"{name} {label}: {' '.join(each.message for each in alike)}")
            why = first.why if first is found[0] else None
            yield from (markup.paragraph(line, "  ", "  ") for line in _advice(why, first.fix))
            yield from _commands(alike, markup)


def _checklist(findings: Sequence[Finding], markup: Markup) -> Iterator[str]:
    for name, found in grouped(findings, lambda finding: (finding.rule, finding.requirement)).items():
        objecting = [each for each in found if each.objects]
        statuses = {each.status for each in found}
        state = next(each for each in ("fail", "unknown", "not_applicable", "pass") if each in statuses)
        note = {"fail": " **Not met.**", "unknown": " **Not known.**", "not_applicable": " *Not checked.*"}.get(
            state, ""
        )
        box = "x" if state == "pass" else " "
        yield f"- [{box}] **{markup.text(name[0])}** ({found[0].level.upper()}) {markup.text(name[1])}{note}"
        yield from (markup.bullet(each.message, "  ") for each in found if each.message != each.requirement)
        if objecting:
            fixes = " ".join(dict.fromkeys(each.fix for each in objecting if each.fix))
            yield from (markup.bullet(line, "  ") for line in _advice(objecting[0].why, fixes))
            yield from _commands(objecting, markup)


def _advice(why: str | None, fix: str | None) -> list[str]:
    return [f"{label}: {text[0].upper()}{text[1:]}" for label, text in (("Why", why), ("Fix", fix)) if text]


def _commands(findings: Iterable[Finding], markup: Markup) -> list[str]:
    return [markup.command(line, "  ") for line in dict.fromkeys(each.command for each in findings) if line]


def _is_question(finding: Finding) -> bool:
    return finding.status == "unknown" and bool(finding.question)


def _questions(report: Report, markup: Markup) -> Iterator[str]:
    unknown = sorted(filter(_is_question, report.findings + report.plugin_findings), key=lambda each: each.level)
    if questions := grouped(unknown, lambda finding: finding.question):
        yield markup.heading("Questions for the authors")
        yield "\n".join(
            markup.paragraph(f"{question} ({', '.join(dict.fromkeys(each.rule for each in found))})", f"{n}. ", "   ")
            for n, (question, found) in enumerate(questions.items(), start=1)
        )


def _conclusion(report: Report, markup: Markup) -> Iterator[str]:
    verdict = f"{VERDICTS[report.standard_verdict]} ({MEANINGS[report.standard_verdict]})"
    subject = {"plan": "Verdict on the plan", "table": "Verdict on the table alone"}.get(report.kind, "Verdict")
    yield markup.paragraph(f"{subject}: {verdict}, for")
    yield "\n".join(markup.bullet(scope_line(scope, planned=report.kind == "plan")) for scope in report.scope)
    if report.unjudged_trials:
        yield markup.paragraph(f"Trials that were set aside: {listing(report.unjudged_trials)}.")
    if report.replay:
        stored = count(report.replay.stored_episodes, "stored episode")
        yield markup.paragraph(f"Replayed {report.replay.replayed_episodes:,} of {stored}.")
    if report.policy:
        yield markup.paragraph(f"Verdict under the policy ({report.policy.title}): {VERDICTS[report.verdict]}.")


def scope_line(scope: Scope, *, planned: bool) -> str:
    regime = {"standard": scope.regime, "unstated": "an unstated regime"}.get(
        scope.regime_kind, f"{scope.regime} ({scope.regime_kind})"
    )
    suite = f"{scope.suite} (custom)" if scope.custom_suite else scope.suite
    changed = f"; not the regime's defaults: {listing(scope.changed_conditions)}" if scope.changed_conditions else ""
    evidence = f"scores that will be {scope.evidence}" if planned else f"{scope.evidence} scores"
    return f"{regime} on {suite}: {evidence}, {scope.reference_table} table{changed}"
