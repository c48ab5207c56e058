"""The public function `load`, which turns a path, a name or data in memory into a `Submission`."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from rl_regimes.api.arguments import PathLike
from rl_regimes.api.registration import registry
from rl_regimes.readers.dataframes import array_contents, frame_contents, is_frame
from rl_regimes.readers.references.borrowing import References, reference_names, with_references
from rl_regimes.readers.references.bundled import QUOTED, bundled_manifests, read_bundled
from rl_regimes.readers.references.packs import Pack, newest_packs, read_pack
from rl_regimes.readers.study import is_study
from rl_regimes.readers.submissions.contents import Contents
from rl_regimes.readers.submissions.submission import assemble, read_submission
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.submission import UNSTATED_REGIME, Submission
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import count, listing, printable

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "PathLike | Submission | DataFrame"

NO_REFERENCES = References()


def load_source(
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


def is_quoted(path: Path) -> bool:
    return str(path) in QUOTED and not path.exists()


def load(
    path: "PathLike | DataFrame | Mapping[str, Any]",
    *,
    regime: str | None = None,
    proposes: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    tasks: Sequence[str] = (),
    normalised: str | Literal[False] | None = None,
    percent: bool | None = None,
    rows: Literal["runs", "tasks"] | None = None,
) -> Submission:
    """Read a submission's folder, a score table, a bundled reference, a DataFrame or a dict of arrays.

    `regime` is that of the rows that name none. `references` are packs to borrow baselines from, by name, or
    folders in which to look for pinned submissions.
    The rest describe data in memory: a matrix's `tasks`, the table that `normalised` it or False if it is raw, whether
    that was in `percent`, and what the `rows` of a square one are.
    """
    given = resolve_references(references)
    if isinstance(path, Mapping):
        arrays = array_contents(path, registry(), tasks=tasks, normalised=normalised, percent=percent, rows=rows)
        return with_references(in_memory(arrays, regime, proposes), registry(), given)
    if len(tasks) or rows:
        raise InputError(Problem("tasks and rows", "they describe a dict of matrices, and this is none.", "drop them."))
    if is_frame(path):
        frame = frame_contents(path, registry(), normalised=normalised, percent=percent)
        return with_references(in_memory(frame, regime, proposes), registry(), given)
    if normalised is not None or percent is not None:
        fix = "bring a file in with `regimes import`, which has --normalised and --raw."
        raise InputError(Problem("normalised and percent", "they describe data in memory.", fix))
    submission = load_source(path, regime=regime, proposes=proposes, references=given)
    warn_of_idle_references(given, [submission])
    if failures := submission.failures:
        names = listing((f"{each} in {each.regime}" for each in failures), most=3)
        warning = f"{submission.path}: {count(len(failures), 'run')} failed, with NaN for a score: {names}."
        logging.getLogger("rl_regimes").warning("%s", printable(warning))
    return submission
