"""Gathers what a site shows: each source checked, the entries that cannot be trusted set apart, and the rest ranked."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_regimes.analysis.analyses.chart import rank_charts
from rl_regimes.analysis.boards import curves
from rl_regimes.analysis.boards.board_entries import entries_by_board
from rl_regimes.analysis.boards.build import build_leaderboard
from rl_regimes.analysis.boards.entry import normalise
from rl_regimes.analysis.boards.integrity import OVERFLOWING_SCORE, not_finite
from rl_regimes.api.arguments import PathLike
from rl_regimes.api.loading import Source as Given
from rl_regimes.api.loading import is_quoted, load_source, path_of, resolve_references
from rl_regimes.api.registration import registry
from rl_regimes.api.selection import named_apart, selection
from rl_regimes.protocol.checker import check_submission
from rl_regimes.protocol.episode_replay import replayed
from rl_regimes.protocol.fix_commands import LEAST_SEEDS, reproducing_command
from rl_regimes.protocol.lineage import changed_settings
from rl_regimes.protocol.standings import integrity_fault
from rl_regimes.readers.references.borrowing import References
from rl_regimes.reports.site.folder import write_site
from rl_regimes.schemas.files.run import Run
from rl_regimes.schemas.results.site import EntryPage, MeanCurve, RegimeResults, Site, Source, TaskResults
from rl_regimes.schemas.submission import RegimeRuns, Result, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import count, listing, printable

if TYPE_CHECKING:
    pass

CURVE_POINTS = 50


def gather_site(given: Sequence[Given], *, title: str, replay: bool, **options: Any) -> Site:
    """`options` are a leaderboard's. A source that cannot be read is listed, and stops nothing unless all are so."""
    submissions, quoted, unreadable = _read(given, options.get("regime"), options.get("references", ()))
    if unreadable and not submissions and not quoted:
        raise InputError(*(problem for problems in unreadable.values() for problem in problems))
    if replay:
        submissions = [
            replayed(each, registry(), sample=None, seed=0, jobs=None, progress=True) for each in submissions
        ]
    shown = [each for each in quoted if _fits(each, options)] or ([] if submissions else quoted)
    chosen = selection([*submissions, *shown], allow_quoted=True, **options)

    # A source is judged whole, whichever of its regimes and tasks are shown.
    whole = {each.path: each for each in submissions}
    sources, entries, ranked = [], list[EntryPage](), []
    for each in chosen.submissions:
        report = check_submission(whole[each.path], registry())
        sources.append(Source(str(each.path), each.manifest.title or str(each.path), report))
        parts = [(name, part) for name in each.algorithms for part in _parts(name, each)]
        described = [(name, _in_regime(name, each, part)) for name, part in parts]
        for name, found in grouped(described, lambda pair: pair[0]).items():
            entries.append(EntryPage(sources[-1], name, [results for _, results in found]))
        ranked.append(
            _keeping(
                each, [part for (_, part), (_, results) in zip(parts, described, strict=True) if not results.set_apart]
            )
        )
    for table in chosen.quoted:
        sources.append(Source(table.name, table.title, None))
        entries += [EntryPage(sources[-1], name, ()) for name in table.figures]

    leaderboard = build_leaderboard(ranked, chosen.ranking, chosen.quoted)
    on_boards = {(row.source, row.algorithm) for board in leaderboard.boards for row in board.rows}
    return Site(
        title=title,
        leaderboard=leaderboard,
        metrics=chosen.ranking.metrics,
        charts=list(rank_charts(entries_by_board(ranked, chosen.ranking), chosen.quoted, chosen.ranking)),
        sources=sources,
        # What several sources borrow is on a board once, and needs one page.
        entries=[
            page
            for page in entries
            if (page.source.name, page.algorithm) in on_boards or any(each.set_apart for each in page.regimes)
        ],
        unreadable=unreadable,
        left_out=[name for name in map(str, (*whole, *quoted)) if name not in {each.name for each in sources}],
    )


def _read(
    given: Sequence[Given], regime: str | None, named: PathLike | Sequence[PathLike]
) -> tuple[list[Submission], list[Given], dict[str, Sequence[Problem]]]:
    paths = list(map(path_of, given))
    places = tuple(path for path in paths if path and os.path.isdir(path))  # noqa: PTH112  (it never raises)
    references = References(places) + resolve_references(named)
    submissions, quoted, unreadable = dict[object, Submission](), [], dict[str, Sequence[Problem]]()
    for source, path in zip(given, paths, strict=True):
        name = printable(str(path or "DataFrame"))
        try:
            str(path).encode()
            if path and is_quoted(path):
                quoted.append(source)
            else:
                submissions[path.resolve() if path else id(source)] = load_source(
                    source, regime=regime, references=references
                )
        except InputError as error:
            unreadable[name] = error.problems
        except (OSError, UnicodeError) as error:
            unreadable[name] = [Problem(name, f"its path cannot be used ({error}).", "rename it.")]
    return list(named_apart(submissions.values())), quoted, unreadable


def _fits(quoted: Given, options: Mapping[str, Any]) -> bool:
    try:
        return bool(selection([quoted], allow_quoted=True, **options))
    except InputError:
        return False


def _parts(name: str, submission: Submission) -> Iterator[RegimeRuns]:
    """One entry's results in each regime, split where their conditions put them on different boards."""
    for benchmark in submission.benchmarks.values():
        results = benchmark.results_of(name)
        stated = {each: benchmark.with_assumed(each) for each in {result.conditions for result in results}}
        divided = any(one.divided_from(other) for one, other in combinations(stated.values(), 2))
        divisions = {each: assumed.division() if divided else () for each, assumed in stated.items()}
        parts: dict[object, list[Result]] = {}
        for result in results:
            parts.setdefault(divisions[result.conditions], []).append(result)
        yield from (replace(benchmark, results=tuple(part)) for part in parts.values())


def _keeping(submission: Submission, parts: Sequence[RegimeRuns]) -> Submission:
    benchmarks = {
        name: replace(alike[0], results=tuple(result for part in alike for result in part.results))
        for name, alike in grouped(parts, lambda part: part.name).items()
    }
    return replace(submission, benchmarks=benchmarks)


def _in_regime(name: str, submission: Submission, benchmark: RegimeRuns) -> RegimeResults:
    results, stated = benchmark.results_of(name), submission.entry(name, benchmark)
    run = next((result.run for result in results if result.run), None)
    return RegimeResults(
        regime=benchmark.name,
        suite=benchmark.suite.name,
        reference_table=benchmark.reference.name,
        evidence=submission.evidence(results),
        seeds=submission.seeds(name, benchmark),
        borrowed_from=results[0].reference,
        credit=stated.source,
        variant=stated.variant or listing(changed_settings(name, benchmark)) or None,
        conditions=list(dict.fromkeys(result.conditions for result in results)),
        capacity=submission.capacity(name, benchmark),
        settings=run.settings if run else {},
        changed_settings=run.changed_settings if run else (),
        provenance=_provenance([result.run for result in results if result.run]),
        failures=[(f"{each.task}, seed {each.seed}", each.failure.cause) for each in results if each.failure],
        command=reproducing_command(name, benchmark, registry()),
        tasks=[_on_task(task, runs, benchmark) for task, runs in sorted(benchmark.by_algorithm[name].items())],
        set_apart=_why_apart(name, submission, benchmark),
    )


def _provenance(runs: Sequence[Run]) -> dict[str, str]:
    """Runs of one entry may differ in these, and then each value comes with its number of runs."""
    facts = [
        {
            "observation": run.observation or "the family's usual",
            **{f"{part} from": str(provider) for part, provider in run.providers.items()},
            **run.arithmetic,
        }
        for run in runs
    ]
    shown = {}
    for name in dict.fromkeys(name for each in facts for name in each):
        values = Counter(each.get(name, "not recorded") for each in facts)
        counted = (f"{value} ({count(number, 'run')})" for value, number in values.items())
        shown[name] = listing(counted if len(values) > 1 else values)
    return shown


def _why_apart(name: str, submission: Submission, benchmark: RegimeRuns) -> str | None:
    suite, seeds = benchmark.suite, submission.seeds(name, benchmark)
    if fault := integrity_fault(benchmark.results_of(name), submission, benchmark):
        return f"It {fault}."
    if missing := [task for task in suite.tasks if task not in benchmark.by_algorithm[name]]:
        return f"It lacks {count(len(missing), 'task')} of {suite.name}: {listing(missing, most=4)}."
    if seeds and seeds < LEAST_SEEDS:
        return f"It has as few as {count(seeds, 'seed')} on a task, and the protocol asks for {LEAST_SEEDS}."
    return None


def _on_task(task: str, runs: Sequence[Result], benchmark: RegimeRuns) -> TaskResults:
    failed, scale = sum(bool(run.failure) for run in runs), benchmark.reference.scores.get(task)
    mean = None if failed or not_finite(runs) else fmean(run.score for run in runs)
    normalised = normalise(mean, scale) if scale and mean is not None else None
    return TaskResults(
        task,
        mean,
        None if runs[0].seed is None else len(runs),
        failed,
        normalised,
        task in benchmark.suite.tasks,
        _mean_curve(runs),
    )


def _mean_curve(runs: Sequence[Result]) -> MeanCurve | None:
    units = {run.curve and run.curve.unit for run in runs}
    if len(units) > 1 or not (unit := units.pop()) or len(points := curves.axis(runs)) < 2:
        return None
    points = points[np.unique(np.linspace(0, len(points) - 1, CURVE_POINTS).round().astype(int))]
    scores = curves.raw_scores(runs, points)
    if not (abs(scores) < OVERFLOWING_SCORE).all():
        return None
    return MeanCurve(points, scores.mean(axis=1), scores.min(axis=1), scores.max(axis=1), unit)


SITE_TITLE = "Leaderboard"


def site(*sources: Given, out: PathLike, title: str = SITE_TITLE, replay: bool = False, **options: Any) -> Path:
    """Build a static site in the folder `out`, and return its front page. `options` are those of `leaderboard`.

    A source that cannot be read is listed on the site. `InputError` is raised for it once the rest is built.
    """
    from rl_regimes.reports.site.pages import FRONT_PAGE, render_site  # Only a site needs Jinja.

    found = gather_site(sources, title=title, replay=replay, **options)
    write_site(render_site(found), Path(out))
    front_page = Path(out) / FRONT_PAGE
    if found.unreadable:
        built = Problem(
            str(front_page), f"it was built without {listing(found.unreadable)}.", "mend that, and build again."
        )
        raise InputError(built, *(problem for problems in found.unreadable.values() for problem in problems))
    return front_page
