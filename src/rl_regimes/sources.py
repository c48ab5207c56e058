"""From what a caller names to submissions: the registry, and the paths, references and options that verbs share."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rl_regimes import baselines, environments, protocol
from rl_regimes.analysis.boards import Ranking
from rl_regimes.analysis.bootstrap import DEFAULT_RESAMPLES
from rl_regimes.analysis.metrics import METRICS
from rl_regimes.environments.registered import registrations
from rl_regimes.plugins import Metric, hookimpl
from rl_regimes.plugins.loading import add_plugin
from rl_regimes.plugins.offers import NO_HOOKS
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.plugin_metrics import guarded_metrics
from rl_regimes.readers import formats
from rl_regimes.readers.bundled import QUOTED, bundled_manifests, read_bundled, read_quoted
from rl_regimes.readers.contents import Contents
from rl_regimes.readers.frames import frame_contents, is_frame
from rl_regimes.readers.references import with_references
from rl_regimes.readers.selection import normalised_by, select
from rl_regimes.readers.study import is_study
from rl_regimes.readers.submission import assemble, read_submission
from rl_regimes.schemas.errors import InputError, Problem, Problems
from rl_regimes.schemas.manifest import MANIFEST_NAME
from rl_regimes.schemas.quoted import QuotedTable
from rl_regimes.schemas.submission import UNSTATED_REGIME, Submission

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]
Source: TypeAlias = "PathLike | Submission | DataFrame"

RESAMPLES = range(100, 1_000_001)


class _Metrics:
    """The analysis layer cannot import the hooks, so its metrics are registered from here."""

    @hookimpl
    def regimes_metrics(self) -> list[Metric]:
        return METRICS


@cache
def registry() -> Registry:
    found = Registry([baselines, environments, protocol, formats, _Metrics()])
    found.discover()
    return found


def use_plugin(known: Registry, plugin: object) -> None:
    """A module that registers Gymnasium ids needs no hooks."""
    before = dict(registrations())
    try:
        add_plugin(known, plugin)
    except InputError as error:
        brought_ids = any(before.get(name) is not each for name, each in registrations().items())
        if not (brought_ids and [problem.cause for problem in error.problems] == [NO_HOOKS]):
            raise


def loaded(
    source: Source, *, regime: str | None, proposes: str | None = None, places: Sequence[Path] = ()
) -> Submission:
    """A submission is read again only where these arguments would have changed how it was read."""
    if isinstance(source, Submission):
        if not (proposes or (regime and UNSTATED_REGIME in source.benchmarks) or (places and source.absent_references)):
            return source
        regime, proposes = regime or source.default_regime, proposes or source.manifest.proposes
        if source.read_again:
            return source.read_again(regime, proposes)
        return read(source.path, regime, proposes, [*places, *source.reference_folders])
    if is_frame(source):
        return in_memory(frame_contents(source, registry()), regime, proposes)
    if not isinstance(source, str | os.PathLike):
        cause = f"found a {type(source).__name__}, which is not a path, a DataFrame or a Submission."
        raise InputError(Problem("source", cause, "a dict of arrays goes through `rl_regimes.load` first."))
    return read(Path(source), regime, proposes, places)


def in_memory(contents: Contents, regime: str | None, proposes: str | None) -> Submission:
    submission = assemble(contents, registry(), Problems(), regime=regime, proposes=proposes)
    return replace(submission, read_again=partial(in_memory, contents))


def path_of(source: Source) -> Path | None:
    """None for data that is only in memory."""
    if isinstance(source, Submission):
        return None if source.read_again else source.path
    return Path(source) if isinstance(source, str | os.PathLike) else None


def read(path: Path, regime: str | None, proposes: str | None, places: Sequence[Path]) -> Submission:
    if not path.exists() and str(path) in bundled_manifests():
        return read_bundled(str(path), registry(), proposes)
    if is_quoted(path):
        fix = "it serves `leaderboard`, and `analyze ranks` between regimes."
        raise InputError(Problem(str(path), "it has aggregates only, and this needs the score of each task.", fix))
    if is_study(path):
        cause = f"a TOML file that is not named {MANIFEST_NAME} is a study, which has no scores."
        raise InputError(Problem(str(path), cause, "name the folder that `regimes run` wrote for it."))
    return with_references(read_submission(path, registry(), regime=regime, proposes=proposes), registry(), places)


def folders(references: PathLike | Sequence[PathLike]) -> list[Path]:
    places = [Path(references)] if isinstance(references, str | os.PathLike) else list(map(Path, references))
    fix = "name a submission's folder, or a folder of them."
    if wrong := [place for place in places if not place.is_dir()]:
        raise InputError(*(Problem(f"reference {place}", "it is not a folder.", fix) for place in wrong))
    return places


def at_least(problems: Problems, **numbers: tuple[int | None, int]) -> None:
    for name, (number, least) in numbers.items():
        if number is not None and number < least:
            problems.add(Problem(name, f"found {number}.", f"use {least} or more."))


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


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
    places = [path for path in paths if path and path.is_dir()]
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
                submissions[path.resolve() if path else id(source)] = loaded(source, regime=regime, places=places)
    problems.raise_any()
    chosen = list(named_apart(submissions.values()))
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


def is_quoted(path: Path) -> bool:
    return str(path) in QUOTED and not path.exists()
