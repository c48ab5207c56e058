"""The report of `check` as text, which shows what did not pass, or as Markdown, which lists every rule."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from rl_regimes.reports.text.check_tables import CLAIM_VERDICTS, claim_blocks, entry_blocks
from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.definitions.regime import NO_TABLE
from rl_regimes.schemas.results.report import NUMERALS, Finding, Report, Scope
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

VERDICTS = {"compliant": "compliant", "non_compliant": "not compliant", "incomplete": "incomplete"}
MEANINGS = {
    "compliant": "every MUST rule that this check can reach holds",
    "non_compliant": "a MUST rule fails",
    "incomplete": "no MUST rule fails, but a fact is missing",
}
STATUS_NOTES = {"fail": " **Not met.**", "unknown": " **Not known.**", "not_applicable": " *Not checked.*", "pass": ""}
"""The words that follow a rule in the checklist, from the worst status to the best."""


class _Section(NamedTuple):
    kind: Literal["principle", "plugins", "policy"]
    title: str
    findings: Sequence[Finding]


def render_report(report: Report, markup: Markup) -> str:
    rows = [
        [NUMERALS[each.principle], each.title, _warning_count(report, each.principle), VERDICTS[each.verdict]]
        for each in report.principles
    ]
    blocks = [
        markup.heading(f"{report.title}: protocol {report.protocol}", level=1),
        markup.table(["", "principle", "warnings", "verdict"], rows, right=["warnings"]),
    ]
    if report.kind != "plan":
        blocks += [*entry_blocks(report, markup), *claim_blocks(report, markup)]
    blocks += [*_section_blocks(report, markup), *_upgrade_blocks(report, markup)]
    if report.kind == "table":
        blocks += _questions(report, markup)
    blocks += map(markup.paragraph, report.reading_notes)
    if report.unread_columns:
        unread = listing(report.unread_columns)
        blocks.append(markup.paragraph(f"Columns that were not read, and so not checked: {unread}."))
    return "\n\n".join([*blocks, *_conclusion(report, markup)])


def render_warnings(report: Report, markup: Markup) -> str:
    """Return the problems of a planned study, which `run` prints before it trains, or "" if there are none."""
    sections = list(_section_blocks(report, markup))
    opening = f"Once trained, this submission will be {VERDICTS[report.verdict]} at best. It can still be trained."
    if report.verdict == "compliant":
        opening = "This study can be compliant, with these warnings."
    return "\n\n".join([markup.paragraph(opening), *sections]) + "\n" if sections else ""


def _warning_count(report: Report, principle: int) -> str:
    warned = {
        finding.rule
        for finding in report.findings
        if finding.principle == principle and finding.level == "should" and finding.objects
    }
    return str(len(warned) or "")


def _sections(report: Report) -> Iterator[_Section]:
    for each in report.principles:
        findings = [finding for finding in report.findings if finding.principle == each.principle]
        yield _Section("principle", f"{NUMERALS[each.principle]}. {each.title}", findings)
    yield _Section("plugins", "Plugins' rules, which do not change the standard's verdict", report.plugin_findings)
    if report.policy:
        yield _Section("policy", f"Policy: {report.policy.title}", report.policy.findings)


def _section_blocks(report: Report, markup: Markup) -> Iterator[str]:
    for kind, title, findings in _sections(report):
        if markup.markdown:
            lines = list(_checklist(findings, markup))
        else:
            # A reviewer cannot mend a table, so its unknowns are left to `_questions`, which does not cover a policy.
            if report.kind == "table" and kind != "policy":
                findings = [finding for finding in findings if not _is_question(finding)]
            lines = list(_problems(findings, markup))
        if lines:
            yield markup.heading(title) + ("\n\n" if markup.markdown else "\n") + "\n".join(lines)


def _upgrade_blocks(report: Report, markup: Markup) -> Iterator[str]:
    if report.upgrade and (
        lines := [*_problems(new_problems(report), markup), *map(markup.bullet, changed_claims(report))]
    ):
        heading = markup.heading(f"What protocol {report.upgrade.protocol} would also find")
        yield heading + ("\n\n" if markup.markdown else "\n") + "\n".join(lines)


def new_problems(report: Report) -> list[Finding]:
    """Return the problems that the newest protocol finds and that the submission's own version does not."""
    known = {(finding.rule, finding.status, finding.message) for finding in report.findings}
    newer = report.upgrade.findings if report.upgrade else ()
    # Advice is left out of the match, because it can name what only the newer version allows.
    return [finding for finding in newer if (finding.rule, finding.status, finding.message) not in known]


def changed_claims(report: Report) -> Iterator[str]:
    """Yield a sentence for each claim whose verdict the newest protocol changes."""
    for old, new in zip(report.claims, report.upgrade.claims if report.upgrade else (), strict=False):
        if old.verdict != new.verdict and report.kind != "plan":
            reason = next(each.reason for each in new.as_made if each.verdict == new.verdict)
            since = f", since {reason}" if reason else ""
            yield f"The claim that {old.statement} would be {CLAIM_VERDICTS[new.verdict]}{since}."


def upgrade_line(report: Report) -> str | None:
    if not report.upgrade:
        return None
    failed = dict.fromkeys(each.rule for each in report.upgrade.findings if each.level == "must")
    return (
        f"This verdict is under protocol {report.protocol}. Under {report.upgrade.protocol} it would be "
        f"{VERDICTS[report.upgrade.verdict]}" + (f", for {listing(failed)}." if failed else ".")
    )


def _problems(findings: Sequence[Finding], markup: Markup) -> Iterator[str]:
    """Yield the lines for failed and unknown findings: MUST rules first, and each rule's reason only once."""
    problems = sorted((each for each in findings if each.objects), key=lambda finding: finding.level == "should")
    printed = set()
    for rule, of_rule in grouped(problems, lambda finding: finding.rule).items():
        fresh = [finding for finding in of_rule if finding.message not in printed]
        printed |= {finding.message for finding in fresh}
        for alike in grouped(fresh, lambda finding: (finding.status, finding.fix)).values():
            first = alike[0]
            label = first.status if first.level == "must" else "warning"
            yield markup.bullet(f"{rule} {label}: {' '.join(finding.message for finding in alike)}")
            why = first.why if first is fresh[0] else None
            yield from (markup.paragraph(line, "  ", "  ") for line in _advice(why, first.fix))
            yield from _commands(alike, markup)


def _checklist(findings: Sequence[Finding], markup: Markup) -> Iterator[str]:
    for (rule, requirement), of_rule in grouped(findings, lambda finding: (finding.rule, finding.requirement)).items():
        statuses = {finding.status for finding in of_rule}
        worst = next(status for status in STATUS_NOTES if status in statuses)
        box, level = "x" if worst == "pass" else " ", of_rule[0].level.upper()
        yield f"- [{box}] **{markup.text(rule)}** ({level}) {markup.text(requirement)}{STATUS_NOTES[worst]}"
        yield from (markup.bullet(finding.detail, "  ") for finding in of_rule if finding.detail)
        if problems := [finding for finding in of_rule if finding.objects]:
            fixes = " ".join(dict.fromkeys(finding.fix for finding in problems if finding.fix))
            yield from (markup.bullet(line, "  ") for line in _advice(problems[0].why, fixes))
            yield from _commands(problems, markup)


def _advice(why: str | None, fix: str | None) -> list[str]:
    return [f"{label}: {text[0].upper()}{text[1:]}" for label, text in (("Why", why), ("Fix", fix)) if text]


def _commands(findings: Iterable[Finding], markup: Markup) -> list[str]:
    return [markup.command(line, "  ") for line in dict.fromkeys(finding.command for finding in findings) if line]


def _is_question(finding: Finding) -> bool:
    return finding.status == "unknown" and bool(finding.question)


def questions(report: Report) -> dict[str, list[str]]:
    """Return each question that a reviewer would ask the authors, with the rules that it would settle."""
    unknown = sorted(filter(_is_question, report.findings + report.plugin_findings), key=lambda finding: finding.level)
    by_question = grouped(unknown, lambda finding: finding.question or "")
    return {question: list(dict.fromkeys(each.rule for each in asking)) for question, asking in by_question.items()}


def _questions(report: Report, markup: Markup) -> Iterator[str]:
    if asked := questions(report):
        yield markup.heading("Questions for the authors")
        yield "\n".join(
            markup.paragraph(f"{question} ({', '.join(rules)})", f"{n}. ", "   ")
            for n, (question, rules) in enumerate(asked.items(), start=1)
        )


def _conclusion(report: Report, markup: Markup) -> Iterator[str]:
    verdict = f"{VERDICTS[report.standard_verdict]} ({MEANINGS[report.standard_verdict]})"
    subject = {"plan": "Verdict on the plan", "table": "Verdict on the table alone"}.get(report.kind, "Verdict")
    yield markup.paragraph(f"{subject}: {verdict}, for")
    yield "\n".join(markup.bullet(scope_line(scope, planned=report.kind == "plan")) for scope in report.scope)
    if report.unjudged_trials:
        yield markup.paragraph(
            f"Trials (quick tests) that the verdict does not cover: {listing(report.unjudged_trials)}."
        )
    if report.replay:
        stored = count(report.replay.stored_episodes, "stored episode")
        yield markup.paragraph(f"Replayed {report.replay.replayed_episodes:,} of {stored}.")
    if line := upgrade_line(report):
        yield markup.paragraph(line)
    if report.policy:
        yield markup.paragraph(f"Verdict under the policy ({report.policy.title}): {VERDICTS[report.verdict]}.")


def scope_line(scope: Scope, *, planned: bool) -> str:
    """Describe one regime that a verdict covers. Set `planned` for a study that is yet to be trained."""
    regime = {"standard": scope.regime, "unstated": "an unstated regime"}.get(
        scope.regime_kind, f"{scope.regime} ({scope.regime_kind})"
    )
    suite = f"{scope.suite} (custom)" if scope.custom_suite else scope.suite
    changed = f"; not the regime's defaults: {listing(scope.changed_conditions)}" if scope.changed_conditions else ""
    evidence = f"scores that will be {scope.evidence}" if planned else f"{scope.evidence} scores"
    variants = grouped((entry for entry in scope.entries if entry.changes), lambda entry: entry.changes)
    named = [f"{listing(entry.algorithm for entry in alike)} ({changes})" for changes, alike in variants.items()]
    changed += f"; changed baselines: {', '.join(named)}" if named else ""
    changed += f"; run and left out: {listing(scope.left_out_tasks)}" if scope.left_out_tasks else ""
    if scope.core_because:
        changed += f'; core baselines of its own choosing: {listing(scope.core, most=20)} ("{scope.core_because}")'
    scale = "no reference scores" if scope.reference_table == NO_TABLE else f"{scope.reference_table} table"
    return f"{regime} on {suite}: {evidence}, {scale}{changed}"
