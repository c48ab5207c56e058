"""The paragraph that states a paper's set-up, and the checklist of its verdict."""

import textwrap
from collections.abc import Iterable, Iterator

from rl_regimes.reports.export.latex_text import latex_text
from rl_regimes.reports.paper.digits import with_interval
from rl_regimes.reports.text.check import VERDICTS, upgrade_line
from rl_regimes.reports.text.check_tables import CLAIM_VERDICTS
from rl_regimes.reports.text.markup import WIDTH
from rl_regimes.reports.text.words import budget_words, condition_sentences, metric_words, scale_words, task_words
from rl_regimes.schemas.results.leaderboard import Board, Leaderboard
from rl_regimes.schemas.results.report import NUMERALS, Report
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

_STATUSES = {"fail": "Not met", "unknown": "Not known", "not_applicable": "Not checked", "pass": "Met"}
"""A rule's status in words, from the worst to the best."""


def setup_paragraph(submission: Submission, leaderboard: Leaderboard, report: Report) -> str:
    sentences = [*_what_was_run(leaderboard), *_effort(submission, leaderboard, report)]
    if any(estimate.low is not None for b in leaderboard.boards for row in b.rows for estimate in row.metrics.values()):
        sentences.append(
            f"Intervals are 95% {leaderboard.interval} intervals, from {leaderboard.resamples:,} bootstrap resamples "
            "of the runs within each task."
        )
    covered = listing(dict.fromkeys(_budget(scope.regime, submission) for scope in report.scope))
    return _paragraph([*sentences, f"At {covered}, the {_verdict(report)}" if covered else f"The {_verdict(report)}"])


def _verdict(report: Report) -> str:
    return f"comparison is {VERDICTS[report.verdict]} under version {report.protocol} of the rl-regimes protocol."


def _what_was_run(leaderboard: Leaderboard) -> Iterator[str]:
    def design(board: Board) -> object:
        return board.tasks, board.reference_table, board.conditions

    for boards in grouped(leaderboard.boards, design).values():
        rows = [row for board in boards for row in board.rows]
        algorithms = count(len({row.label for row in rows}), "algorithm")
        budgets = listing(map(budget_words, boards))
        yield f"We compare {algorithms} on {task_words(boards[0])}, after {budgets} of training."
        if runs := [score.runs for row in rows for score in row.tasks.values() if score.runs]:
            number = count(min(runs), "run") if min(runs) == max(runs) else f"{min(runs)} to {max(runs)} runs"
            yield f"Each result rests on {number} for each task."
        if means := list(dict.fromkeys(row.label for row in rows if any(not each.runs for each in row.tasks.values()))):
            yield f"For {listing(means)} there are only published means."
        yield from condition_sentences(boards[0].conditions)
        yield f"Scores are normalised so that {scale_words(boards[0])}."


def _effort(submission: Submission, leaderboard: Leaderboard, report: Report) -> Iterator[str]:
    """Yield sentences on which algorithms were borrowed, tuned or changed."""
    rows = [row for board in leaderboard.boards for row in board.rows]
    for reference, borrowed in grouped(rows, lambda row: row.reference).items():
        if reference:
            names = listing(dict.fromkeys(row.label for row in borrowed))
            yield f"The results of {names} are borrowed from {reference}."
    yield from _tuning(submission)
    changed = (entry.algorithm for scope in report.scope for entry in scope.entries if entry.variant)
    if names := listing(dict.fromkeys(submission.display_names[name] for name in changed)):
        yield f"For {names}, the settings differ from the protocol's standard ones."


def _tuning(submission: Submission) -> Iterator[str]:
    """Yield a sentence for each number of trials, with its budgets unless it holds in all of an algorithm's regimes."""
    tuned: dict[tuple[int, str], list[str]] = {}
    for name in submission.algorithms:
        trials = {
            regime: submission.entry(name, benchmark).trials_in(regime)
            for regime, benchmark in submission.benchmarks.items()
            if name in benchmark.by_algorithm
        }
        for number, regimes in grouped(trials, trials.__getitem__).items():
            if number:
                budgets = listing(dict.fromkeys(_budget(regime, submission) for regime in regimes))
                opening = f"At {budgets}, the" if len(regimes) < len(trials) else "The"
                tuned.setdefault((number, opening), []).append(submission.display_names[name])
    for (number, opening), names in tuned.items():
        yield f"{opening} settings of {listing(names)} were chosen from {count(number, 'trial')}."


def checklist(submission: Submission, report: Report) -> str:
    """Return the verdict, the claims, and every rule with its status. A rule that had nothing to check says so."""
    blocks = [_paragraph([f"The {_verdict(report)}", upgrade_line(report) or ""])]
    if report.claims:
        blocks += [r"\paragraph{Claims}", _items(map(latex_text, _claims(submission, report)))]
    for principle in report.principles:
        title = (f"{NUMERALS[principle.principle]}. " if principle.principle else "") + principle.title
        items = []
        findings = (finding for finding in report.findings if finding.principle == principle.principle)
        for rule, own in grouped(findings, lambda finding: finding.rule).items():
            worst = next(status for status in _STATUSES if any(finding.status == status for finding in own))
            status = "Warning" if own[0].level == "should" and worst in ("fail", "unknown") else _STATUSES[worst]
            details = " ".join(
                finding.message for finding in own if finding.objects or (worst == "pass" and finding.detail)
            )
            items.append(rf"\textbf{{{status}}} ({rule}). {latex_text(f'{own[0].requirement} {details}'.strip())}")
        blocks += [rf"\paragraph{{{latex_text(title)}}}", _items(items)]
    return "\n\n".join(blocks)


def _claims(submission: Submission, report: Report) -> Iterator[str]:
    names = submission.display_names
    for judged in report.claims:
        claim = judged.claim
        rival = "every other algorithm" if claim.beats == "all" else names.get(claim.beats, claim.beats)
        suite = f" on {claim.suite}" if claim.suite else ""
        for each in judged.as_made:
            line = f"{names.get(claim.algorithm, claim.algorithm)} beats {rival}{suite} after "
            line += f"{_budget(each.regime, submission)}, by the {metric_words(claim.metric)}: "
            line += CLAIM_VERDICTS[each.verdict]
            line += "." if each.p_value is None else f" (p = {each.p_value:.2g})."
            if found := each.comparison:
                line += f" The difference from {names[found.rival]} is {with_interval(found.difference)}."
            yield line


def _budget(regime: str, submission: Submission) -> str:
    if regime not in submission.benchmarks:
        return regime
    known = submission.benchmarks[regime].regime
    return f"{known.budget_steps:,} steps" if known else "an unstated budget"


def _paragraph(sentences: Iterable[str]) -> str:
    return textwrap.fill(
        latex_text(" ".join(filter(None, sentences))), WIDTH, break_long_words=False, break_on_hyphens=False
    )


def _items(items: Iterable[str]) -> str:
    return "\n".join(
        [
            r"\begin{itemize}\setlength{\itemsep}{0pt}\small",
            *(rf"\item[$\bullet$] {item}" for item in items),
            r"\end{itemize}",
        ]
    )
