"""A short summary of a submission: its regimes and algorithms, with their numbers of tasks and seeds."""

from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.text import count

HEADERS = ("regime", "suite", "algorithm", "tasks", "seeds", "evidence")
LEGEND = "Tasks: how many of the suite's tasks the algorithm ran. Seeds: the fewest with a score on any of those tasks."


def render_submission(submission: Submission, markup: Markup) -> str:
    title = markup.heading(submission.manifest.title or str(submission.path))
    rows = [_row(name, runs, submission) for runs in submission.benchmarks.values() for name in runs.by_algorithm]
    if not rows:
        return "\n\n".join([title, markup.paragraph("This submission has no results.")])
    legend = LEGEND
    if failures := submission.failures:
        legend += f" {count(len(failures), 'run')} failed."
    return "\n\n".join([title, markup.table(HEADERS, rows, right=["tasks", "seeds"]), markup.paragraph(legend)])


def _row(algorithm: str, runs: RegimeRuns, submission: Submission) -> list[str]:
    seeds, borrowed = submission.seeds(algorithm, runs), runs.loans.get(algorithm)
    return [
        runs.name,
        runs.suite.name,
        algorithm,
        f"{len(runs.suite_tasks_of(algorithm))} of {len(runs.suite.tasks)}",
        "not stated" if seeds is None else str(seeds),
        submission.evidence(runs.results_of(algorithm)) + (f", from {borrowed.reference}" if borrowed else ""),
    ]
