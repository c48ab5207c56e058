"""From what a caller names to submissions: the registry, and the paths, references and options that verbs share."""

import logging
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
from rl_regimes.plugins.minatar_plugin import has_version_1, with_version_1, without_built_in
from rl_regimes.plugins.offers import NO_HOOKS
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.plugin_metrics import guarded_metrics
from rl_regimes.readers import formats
from rl_regimes.readers.bundled import QUOTED, bundled_manifests, read_bundled, read_quoted
from rl_regimes.readers.contents import Contents
from rl_regimes.readers.files import read_toml
from rl_regimes.readers.frames import frame_contents, is_frame
from rl_regimes.readers.packs import Pack, newest_packs, read_pack
from rl_regimes.readers.references import References, reference_names, with_references
from rl_regimes.readers.selection import normalised_by, select
from rl_regimes.readers.study import is_study
from rl_regimes.readers.submission import assemble, read_submission
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.errors import InputError, Problem, Problems
from rl_regimes.schemas.manifest import MANIFEST_NAME, Manifest
from rl_regimes.schemas.quoted import QuotedTable
from rl_regimes.schemas.study import Study
from rl_regimes.schemas.submission import UNSTATED_REGIME, Submission
from rl_regimes.schemas.wording import listing, printable

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]
Source: TypeAlias = "PathLike | Submission | DataFrame"

NO_REFERENCES = References()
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
    source: Source, *, regime: str | None, proposes: str | None = None, references: References = NO_REFERENCES
) -> Submission:
    """A submission is read again only where these arguments would have changed how it was read."""
    if isinstance(source, Submission):
        borrows_more = set(references.names) - set(source.lenders) or (references.places and source.absent_references)
        if not (proposes or (regime and UNSTATED_REGIME in source.benchmarks) or borrows_more):
            return source
        regime, proposes = regime or source.default_regime, proposes or source.manifest.proposes
        references = References(source.reference_folders, source.reference_names) + references
        if source.read_again:
            return with_references(source.read_again(regime, proposes), registry(), references)
        return read(source.path, regime, proposes, references)
    if is_frame(source):
        return with_references(in_memory(frame_contents(source, registry()), regime, proposes), registry(), references)
    if not isinstance(source, str | os.PathLike):
        cause = f"found a {type(source).__name__}, which is not a path, a DataFrame or a Submission."
        raise InputError(Problem("source", cause, "a dict of arrays goes through `rl_regimes.load` first."))
    return read(Path(source), regime, proposes, references)


def in_memory(contents: Contents, regime: str | None, proposes: str | None) -> Submission:
    submission = assemble(contents, registry(), Problems(), regime=regime, proposes=proposes)
    return replace(submission, read_again=partial(in_memory, contents))


def path_of(source: Source) -> Path | None:
    """None for data that is only in memory."""
    if isinstance(source, Submission):
        return None if source.read_again else source.path
    return Path(source) if isinstance(source, str | os.PathLike) else None


def read(path: Path, regime: str | None, proposes: str | None, references: References) -> Submission:
    if not path.exists() and str(path) in bundled_manifests():
        return with_references(read_bundled(str(path), registry(), proposes), registry(), references)
    if pack := pack_named(path):
        return with_references(read_pack(pack, registry(), proposes), registry(), references)
    if is_quoted(path):
        fix = "it serves `leaderboard`, and `analyze ranks` between regimes."
        raise InputError(Problem(str(path), "it has aggregates only, and this needs the score of each task.", fix))
    if is_study(path):
        cause = f"a TOML file that is not named {MANIFEST_NAME} is a study, which has no scores."
        raise InputError(Problem(str(path), cause, "name the folder that `regimes run` wrote for it."))
    return with_references(read_submission(path, registry(), regime=regime, proposes=proposes), registry(), references)


def pack_named(path: Path) -> Pack | None:
    """Return the newest edition of the pack that `path` names. A file or a folder of that name comes first."""
    return None if path.exists() else newest_packs().get(str(path))


def resolve_references(references: PathLike | Sequence[PathLike]) -> References:
    """Sort what a caller gave as `references` into folders to look in and names to borrow from."""
    given = [Path(references)] if isinstance(references, str | os.PathLike) else list(map(Path, references))
    places = tuple(path for path in given if path.is_dir())
    names = tuple(dict.fromkeys(str(path) for path in given if path not in places))
    if unknown := [name for name in names if name not in reference_names()]:
        cause = "this is neither a folder nor the name of a pack or a bundled reference."
        fix = f"use {listing(reference_names(), 'or')}, or name a submission's folder or a folder of them."
        raise InputError(*(Problem(f"reference {name}", cause, fix) for name in unknown))
    return References(places, names)


def registry_for(study: Study, folder: Path | None, known: Registry) -> Registry:
    """Return the registry for a study. A folder that was begun under MinAtar's version 1 goes on under it."""
    file = folder / MANIFEST_NAME if folder else None
    if file and file.is_file() and has_version_1(parse(Manifest, read_toml(file), str(file))):
        known = with_version_1(known)
    return without_built_in([*study.own_regimes, *study.suites], known)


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
                submissions[path.resolve() if path else id(source)] = loaded(source, regime=regime, references=given)
    problems.raise_any()
    chosen = list(named_apart(submissions.values()))
    warn_of_idle_references(given, chosen)
    chosen = chosen and select(chosen, registry(), regime=regime, suite=suite, tasks=listed(tasks))
    metrics = guarded_metrics(registry())
    ranking = Ranking(list(metrics.values()), metrics[metric], seed, resamples)
    return Selection(normalised_by(table, chosen, registry()) if table else chosen, list(quoted.values()), ranking)


def warn_of_idle_references(given: References, submissions: Sequence[Submission]) -> None:
    """Say so if a reference that the caller named has none of the submissions' regimes, and so lends nothing."""
    regimes = dict.fromkeys(name for submission in submissions for name in submission.benchmarks)
    lenders = {name: lender for submission in submissions for name, lender in submission.lenders.items()}
    for name in given.names:
        if name in lenders and regimes.keys().isdisjoint(theirs := lenders[name].benchmarks):
            message = (
                f"{name} lends nothing here: it has {listing(theirs)}, and these scores are in {listing(regimes)}."
            )
            logging.getLogger("rl_regimes").warning("%s", printable(message))


def named_apart(submissions: Iterable[Submission]) -> Iterator[Submission]:
    """Boards tell sources apart by their paths, and two DataFrames have the same name."""
    seen = Counter[Path]()
    for each in submissions:
        seen[each.path] += 1
        yield each if seen[each.path] == 1 else replace(each, path=Path(f"{each.path} {seen[each.path]}"))


def is_quoted(path: Path) -> bool:
    return str(path) in QUOTED and not path.exists()
