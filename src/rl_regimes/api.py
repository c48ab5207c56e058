"""The public verbs: `load`, `check`, `leaderboard`, `site` and `register`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rl_regimes.analysis.boards import build_leaderboard
from rl_regimes.analysis.bootstrap import DEFAULT_RESAMPLES
from rl_regimes.harness.manifest import updated_manifest
from rl_regimes.harness.outline import make_outline
from rl_regimes.harness.preview import preview
from rl_regimes.protocol.checker import check_submission, without_trials
from rl_regimes.protocol.replay import replayed
from rl_regimes.publishing import gather_site
from rl_regimes.readers.frames import array_contents, frame_contents, is_frame
from rl_regimes.readers.policy import read_policy
from rl_regimes.readers.references import References, with_references
from rl_regimes.readers.selection import regimes_meant
from rl_regimes.readers.study import is_study, read_study
from rl_regimes.reports.site.folder import write_site
from rl_regimes.schemas.errors import InputError, Problem, Problems
from rl_regimes.schemas.leaderboard import Leaderboard
from rl_regimes.schemas.report import Report
from rl_regimes.schemas.submission import Submission
from rl_regimes.schemas.wording import count, listing, printable
from rl_regimes.sources import (
    PathLike,
    Source,
    at_least,
    in_memory,
    loaded,
    path_of,
    registry,
    registry_for,
    resolve_references,
    selection,
    use_plugin,
    warn_of_idle_references,
)

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["check", "leaderboard", "load", "register", "registry", "site"]

SITE_TITLE = "Leaderboard"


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
    submission = loaded(path, regime=regime, proposes=proposes, references=given)
    warn_of_idle_references(given, [submission])
    if failures := submission.failures:
        names = listing((f"{each} in {each.regime}" for each in failures), most=3)
        warning = f"{submission.path}: {count(len(failures), 'run')} failed, with NaN for a score: {names}."
        logging.getLogger("rl_regimes").warning("%s", printable(warning))
    return submission


def register(plugin: object) -> None:
    """Use a plugin that is not installed, from now on: a .py file, a module's name, or an object with hooks."""
    use_plugin(registry(), plugin)


def check(
    source: Source,
    *,
    regime: str | None = None,
    proposes: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    policy: PathLike | None = None,
    replay: bool = False,
    replay_sample: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = False,
) -> Report:
    """Judge a submission, a score table or a study file, whole, by the five principles.

    `replay` emulates every stored episode again, and `replay_sample` that many of them, drawn by `seed`.
    """
    problems, demands = Problems(), None
    at_least(problems, replay_sample=(replay_sample, 1), seed=(seed, 0), jobs=(jobs, 1))
    with problems.gathered():
        demands = None if policy is None else read_policy(Path(policy), registry())
    with problems.gathered():
        given = resolve_references(references)
        if (path := path_of(source)) and is_study(path):
            submission = _planned(path, proposes, given)
        else:
            submission = loaded(source, regime=regime, proposes=proposes, references=given)
        warn_of_idle_references(given, [submission])
        regimes_meant([submission], regime, registry())
    problems.raise_any()
    if submission.kind != "plan" and (replay or replay_sample or (demands and demands.needs_replay)):
        submission = replayed(
            without_trials(submission), registry(), sample=replay_sample, seed=seed, jobs=jobs, progress=progress
        )
    return check_submission(submission, registry(), demands)


def leaderboard(
    *sources: Source,
    regime: str | None = None,
    suite: str | None = None,
    tasks: str | Sequence[str] | None = None,
    metric: str = "median",
    table: str | None = None,
    references: PathLike | Sequence[PathLike] = (),
    seed: int = 0,
    resamples: int = DEFAULT_RESAMPLES,
) -> Leaderboard:
    """Rank the sources' algorithms, a board for each regime. `regime` picks one, and names a bare table's."""
    chosen = selection(
        sources,
        regime=regime,
        suite=suite,
        tasks=tasks,
        metric=metric,
        table=table,
        references=references,
        seed=seed,
        resamples=resamples,
        allow_quoted=True,
    )
    return build_leaderboard(chosen.submissions, chosen.ranking, chosen.quoted)


def site(*sources: Source, out: PathLike, title: str = SITE_TITLE, replay: bool = False, **options: Any) -> Path:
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


def _planned(path: Path, proposes: str | None, references: References) -> Submission:
    problems, study = Problems(), read_study(path, {"proposes": proposes})
    outline = make_outline(study, known := registry_for(study, None, registry()), problems)
    problems.raise_any()
    return with_references(
        preview(outline, updated_manifest(None, outline, known), path, known), registry(), references
    )
