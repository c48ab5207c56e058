"""The verb `run`, and the other things that can be done with a study: estimate its cost, or submit it to Slurm."""

import math
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from rl_regimes.api.arguments import PathLike, at_least, listed
from rl_regimes.api.loading import load_source, resolve_references
from rl_regimes.api.registration import registry, registry_for, use_plugin
from rl_regimes.harness.launch import slurm
from rl_regimes.harness.launch.study import CHECKPOINT_MINUTES, LaunchOptions, open_folder, run_study, workers_for
from rl_regimes.harness.planning.devices import DeviceChoice
from rl_regimes.harness.planning.folder_state import FolderState, read_folder_state
from rl_regimes.harness.planning.plan import Plan, make_plan
from rl_regimes.harness.planning.preview import preview
from rl_regimes.harness.profiling.estimate import estimate
from rl_regimes.plugins import Algorithm
from rl_regimes.plugins.loading import with_algorithms
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.checker import check_submission
from rl_regimes.readers.references.borrowing import with_references
from rl_regimes.readers.study import read_study
from rl_regimes.reports.text.check import render_warnings
from rl_regimes.reports.text.markup import TEXT
from rl_regimes.schemas.files.study import Study
from rl_regimes.schemas.results.costs import Estimate
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.errors import Problem, Problems, unknown_name


def run(
    study: PathLike | None = None,
    *,
    out: PathLike,
    algorithms: str | Algorithm | Sequence[str | Algorithm] | None = None,
    regimes: str | Sequence[str] | None = None,
    suite: str | None = None,
    tasks: str | Sequence[str] | None = None,
    seeds: int | None = None,
    steps: int | None = None,
    eval_episodes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    conditions: Mapping[str, Any] | None = None,
    cohort_size: int | None = None,
    references: PathLike | Sequence[PathLike] = (),
    jobs: int | None = None,
    checkpoint_minutes: float = CHECKPOINT_MINUTES,
    tensorboard: bool = False,
    progress: bool = True,
    device: DeviceChoice = "auto",
) -> Submission:
    """Train a study into the folder `out`, going on from what it has. Arguments override the file's.

    Raises `InputError` before any training if the study is wrong, and `RunFailedError` after it if a run crashed.
    """
    chosen = [algorithms] if isinstance(algorithms, str | Algorithm) else list(algorithms or ())
    known = with_algorithms(registry(), [algorithm for algorithm in chosen if not isinstance(algorithm, str)])
    runner = prepare(
        study,
        out=out,
        algorithms=[algorithm if isinstance(algorithm, str) else algorithm.name for algorithm in chosen],
        regimes=regimes,
        suite=suite,
        tasks=tasks,
        seeds=seeds,
        steps=steps,
        eval_episodes=eval_episodes,
        settings=settings,
        conditions=conditions,
        cohort_size=cohort_size,
        references=references,
        jobs=jobs,
        checkpoint_minutes=checkpoint_minutes,
        tensorboard=tensorboard,
        progress=progress,
        device=device,
    )
    runner.train(known)
    return runner.submission()


def prepare(
    study: PathLike | None = None, *, out: PathLike, references: PathLike | Sequence[PathLike] = (), **arguments: Any
) -> "StudyRunner":
    """Turn the arguments of `regimes run`, `run` or `lend` into a `StudyRunner`. Nothing is trained or written.

    Args:
        study: The path of a study file, if there is one.
        out: The output folder.
        references: The packs to borrow from, and the folders in which to look for pinned submissions.
        **arguments: Any fields of `Study` and `LaunchOptions`, so a new field needs no change here. A field of
            `Study` overrides the file's value, unless it is None or empty.

    Raises:
        InputError: If the study file or an argument is invalid.
    """
    launch = {field.name: arguments.pop(field.name) for field in fields(LaunchOptions) if field.name in arguments}
    for name in ("algorithms", "regimes", "tasks"):
        arguments[name] = listed(arguments.get(name)) or None
    for name in ("settings", "conditions"):
        arguments[name] = dict(arguments.get(name) or {}) or None
    path = None if study is None else Path(study)
    return StudyRunner(read_study(path, arguments), Path(out), LaunchOptions(**launch), references)


@dataclass(frozen=True)
class StudyRunner:
    """A study, and where and how to carry it out. It is plain data, and so can be sent to a cluster's node."""

    study: Study
    folder: Path
    options: LaunchOptions
    references: PathLike | Sequence[PathLike] = ()

    def __post_init__(self) -> None:
        problems, options = Problems(), self.options
        resolve_references(self.references)
        at_least(problems, jobs=(options.jobs, 1))
        if not 1 <= options.shard[0] <= options.shard[1]:
            cause = "there is no shard {}/{}.".format(*options.shard)
            problems.add(Problem("shard", cause, "count from 1, as in 1/4 to 4/4."))
        if not 0 <= options.checkpoint_minutes < math.inf:
            problems.add(Problem("checkpoint_minutes", f"found {options.checkpoint_minutes}.", "use 0 or more."))
        if options.device not in get_args(DeviceChoice):
            problems.add(unknown_name("device", "device", str(options.device), get_args(DeviceChoice)))
        if options.tensorboard and not find_spec("tensorboard"):
            fix = 'install the extra: pip install ".[tensorboard]" in a clone of rl-regimes.'
            problems.add(Problem("tensorboard", "it is not installed.", fix))
        problems.raise_any()

    def train(self, known: Registry) -> None:
        known = self._registry(known)
        run_study(self._plan(known), self.folder, known, self.options, vet=partial(self._warn, known))

    def submission(self) -> Submission:
        return load_source(self.folder, regime=None, references=resolve_references(self.references))

    def estimate(self, known: Registry) -> Estimate:
        """Nothing is written."""
        _, found = self._surveyed(self._registry(known))
        return estimate(found, workers_for(found, self.folder, self.options), self.options)

    def submit(
        self, known: Registry, plugins: Sequence[str], sbatch: Mapping[str, str | bool], tasks: int | None
    ) -> tuple[str, int] | None:
        """The Slurm job's id and its number of tasks, unless every run is finished."""
        slurm.check_slurm(sbatch)
        plan, found = self._surveyed(known := self._registry(known))
        if not found.pending():
            return None
        # The first node to start forms the cohorts, since it sees the device.
        open_folder(plan, self.folder, known, with_roster=False)
        tasks = tasks or slurm.default_tasks(found.plan.cohorts, sbatch)
        work = partial(replace(self, folder=self.folder.resolve())._train_shard, tuple(plugins))
        return slurm.submit(work, found.plan.cohorts, tasks, sbatch, self.folder), tasks

    def _train_shard(self, plugins: Sequence[str], shard: tuple[int, int], stop: threading.Event) -> None:
        known = registry()
        for plugin in plugins:
            use_plugin(known, plugin)
        known = self._registry(known)
        run_study(self._plan(known), self.folder, known, replace(self.options, shard=shard), stop=stop)

    def _registry(self, known: Registry) -> Registry:
        return registry_for(self.study, self.folder, known)

    def _plan(self, known: Registry) -> Plan:
        """The references that were given by name join the study's own, and so are written into the manifest."""
        references = (*self.study.references, *resolve_references(self.references).names)
        return make_plan(self.study.model_copy(update={"references": references}), known, self.options.device)

    def _surveyed(self, known: Registry) -> tuple[Plan, FolderState]:
        plan = self._plan(known)
        found = read_folder_state(plan, self.folder, known)
        self._warn(known, preview(plan.outline, found.manifest, self.folder, known))
        return plan, found

    def _warn(self, known: Registry, planned: Submission) -> None:
        report = check_submission(with_references(planned, known, resolve_references(self.references)), known)
        if self.options.progress and (warnings := render_warnings(report, TEXT)):
            print(warnings, file=sys.stderr)
