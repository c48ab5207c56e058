"""Loads the sources of a leaderboard or an analysis, and narrows them to the regime and tasks that were asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from rl_regimes.analysis.boards.build import Ranking
from rl_regimes.analysis.stats.bootstrap import DEFAULT_RESAMPLES
from rl_regimes.api.arguments import PathLike, at_least, listed
from rl_regimes.api.loading import Source, is_quoted, load_source, path_of, resolve_references, warn_of_idle_references
from rl_regimes.api.registration import registry
from rl_regimes.protocol.plugin_metrics import guarded_metrics
from rl_regimes.readers.references.borrowing import References
from rl_regimes.readers.references.bundled import read_quoted
from rl_regimes.readers.submissions.selection import normalised_by, select
from rl_regimes.schemas.results.quoted import QuotedTable
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.errors import Problem, Problems

if TYPE_CHECKING:
    pass


RESAMPLES = range(100, 1_000_001)


@dataclass(frozen=True)
class Selection:
    """What a leaderboard or an analysis is asked about."""

    submissions: list[Submission]
    quoted: list[QuotedTable]
    ranking: Ranking


def selection(
    sources: Sequence[Source],
    *,
    regime: str | None = None,
    suite: str | None = None,
    tasks: str | Sequence[str] | None = None,
    metric: str = "median",
    table: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    seed: int = 0,
    resamples: int = DEFAULT_RESAMPLES,
    allow_quoted: bool = False,
) -> Selection:
    """`regime` picks one, and names a bare table's."""
    problems, submissions, quoted = Problems(), dict[object, Submission](), {}
    if not sources:
        problems.add(Problem("sources", "there is nothing to rank.", "name a submission or a score table."))
    if resamples not in RESAMPLES:
        problems.add(Problem("resamples", f"found {resamples}.", f"use {RESAMPLES[0]} to {RESAMPLES[-1]:,}."))
    at_least(problems, seed=(seed, 0))
    with problems.gathered():
        registry().metrics.find(metric, "metric")
    paths = list(map(path_of, sources))
    given = References(tuple(path for path in paths if path and path.is_dir()))
    with problems.gathered():
        given += resolve_references(references)
    for source, path in zip(sources, paths, strict=True):
        with problems.gathered():
            if allow_quoted and path and is_quoted(path):
                found = quoted[path] = read_quoted(str(path), registry())
                if (
                    table
                    or listed(tasks)
                    or suite not in (None, found.suite.name)
                    or regime not in (None, found.regime.name)
                ):
                    cause = f"it has aggregates only, of {found.regime.name} on {found.suite.name}."
                    problems.add(Problem(str(path), cause, "name no other regime, tasks or table beside it."))
            else:
                # What is named twice is one source.
                submissions[path.resolve() if path else id(source)] = load_source(
                    source, regime=regime, references=given
                )
    problems.raise_any()
    chosen = list(named_apart(submissions.values()))
    warn_of_idle_references(given, chosen)
    chosen = chosen and select(chosen, registry(), regime=regime, suite=suite, tasks=listed(tasks))
    metrics = guarded_metrics(registry())
    ranking = Ranking(list(metrics.values()), metrics[metric], seed, resamples)
    return Selection(normalised_by(table, chosen, registry()) if table else chosen, list(quoted.values()), ranking)


def named_apart(submissions: Iterable[Submission]) -> Iterator[Submission]:
    """Boards tell sources apart by their paths, and two DataFrames have the same name."""
    seen = Counter[Path]()
    for each in submissions:
        seen[each.path] += 1
        yield each if seen[each.path] == 1 else replace(each, path=Path(f"{each.path} {seen[each.path]}"))


class Options(TypedDict, total=False):
    regime: str | None
    suite: str | None
    tasks: str | Sequence[str] | None
    metric: str
    table: str | None
    references: PathLike | Sequence[PathLike]
    seed: int
    resamples: int
