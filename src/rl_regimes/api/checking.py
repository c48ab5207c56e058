"""The public function `check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rl_regimes.api.arguments import PathLike, at_least
from rl_regimes.api.loading import Source, load_source, path_of, resolve_references, warn_of_idle_references
from rl_regimes.api.registration import registry, registry_for
from rl_regimes.harness.planning.manifest import updated_manifest
from rl_regimes.harness.planning.preview import preview
from rl_regimes.harness.planning.resolve import resolve_study
from rl_regimes.protocol.checker import check_submission, without_trials
from rl_regimes.protocol.episode_replay import replayed
from rl_regimes.readers.benchmark_policy import read_policy
from rl_regimes.readers.references.borrowing import References, with_references
from rl_regimes.readers.study import is_study, read_study
from rl_regimes.readers.submissions.selection import regimes_meant
from rl_regimes.schemas.results.report import Report
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.errors import Problems

if TYPE_CHECKING:
    pass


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
            submission = load_source(source, regime=regime, proposes=proposes, references=given)
        warn_of_idle_references(given, [submission])
        regimes_meant([submission], regime, registry())
    problems.raise_any()
    if submission.kind != "plan" and (replay or replay_sample or (demands and demands.needs_replay)):
        submission = replayed(
            without_trials(submission), registry(), sample=replay_sample, seed=seed, jobs=jobs, progress=progress
        )
    return check_submission(submission, registry(), demands)


def _planned(path: Path, proposes: str | None, references: References) -> Submission:
    problems, study = Problems(), read_study(path, {"proposes": proposes})
    outline = resolve_study(study, known := registry_for(study, None, registry()), problems)
    problems.raise_any()
    return with_references(
        preview(outline, updated_manifest(None, outline, known), path, known), registry(), references
    )
