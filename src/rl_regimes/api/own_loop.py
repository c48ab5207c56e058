"""The verb `lend`: the harness's environment, budget and evaluation, for a training loop of one's own."""

import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from rl_regimes.api.arguments import PathLike
from rl_regimes.api.registration import registry, registry_for
from rl_regimes.api.training import prepare
from rl_regimes.harness.cohort import Cohort, differences
from rl_regimes.harness.external.loan import CountedLoan
from rl_regimes.harness.launch.job import Heartbeat, store
from rl_regimes.harness.planning.cohort_index import write_cohort_index
from rl_regimes.harness.planning.folder_state import FolderState, read_folder_state
from rl_regimes.harness.planning.manifest import updated_manifest
from rl_regimes.harness.planning.plan import Plan, make_plan
from rl_regimes.harness.storage.locks import BusyError, claimed, planning
from rl_regimes.harness.storage.run_files import OTHER_FOLDER, failure_path, key_of, log_path, run_path, write_failure
from rl_regimes.harness.training.observations import earlier_run, in_format
from rl_regimes.plugins import (
    Algorithm,
    BudgetSpent,
    Device,
    Loan,
    ObservationFormat,
    OwnLoop,
    Regime,
    Resources,
    Training,
    hookimpl,
    this_cpu,
)
from rl_regimes.plugins.origins import digest_of
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.submissions.runs import read_runs
from rl_regimes.schemas.base import Model, Text, parse
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.schemas.files.run import LENT_LOOP, Provider, Run
from rl_regimes.schemas.files.study import Study
from rl_regimes.schemas.files.work import Fault
from rl_regimes.utils.errors import InputError, Problem, Problems, unknown_name
from rl_regimes.utils.files import write_file

PASSED_IN = "passed to lend"
"""The provider that a run records for a loop that has no file. The wording is a fixed stored format."""
DIED = Fault(
    cause="its process died, or is still training it",
    traceback="There is no traceback. A process that is killed, as for lack of memory, leaves none.\n",
)


def lend(
    algorithm: str,
    *,
    regime: str,
    task: str,
    seed: int,
    out: PathLike,
    builds_on: str,
    settings: BaseModel | Mapping[str, Any] | None = None,
    observation: ObservationFormat | None = None,
    study: PathLike | None = None,
    steps: int | None = None,
    eval_episodes: int | None = None,
    conditions: Mapping[str, Any] | None = None,
    device: Device | None = None,
    progress: bool = True,
) -> AbstractContextManager[Loan]:
    """Lend one run's environment to a `with` block, then evaluate the block's policy and store the run in `out`.

    A step beyond the budget ends the block. So does its first use of `loan.env`, if `out` already has the run.
    `study` is a file whose regimes, suite and conditions hold for this run too.

    Raises `InputError` before the block if an argument is wrong, and after it if the loop ended early or gave no
    policy. That, a crash or the death of the process is stored as a failed run.
    """
    given = {"algorithm": algorithm, "regime": regime, "task": task, "seed": seed, "builds_on": builds_on}
    request = parse(_Request, given | {"device": device.model_dump() if isinstance(device, Device) else device}, "lend")
    block = _Block(observation, request.device or this_cpu())
    known = _registry_with(Algorithm(request.algorithm, "A loop of its own", lambda: block, request.builds_on))
    runner = prepare(
        study or None,
        out=out,
        algorithms=request.algorithm,
        regimes=regime,
        tasks=None if study else task,
        seeds=1,
        steps=steps,
        eval_episodes=eval_episodes,
        conditions=conditions,
        progress=progress,
    )
    typed = _typed(settings)
    known = registry_for(runner.study, runner.folder, known)
    plan = make_plan(_for_one_algorithm(runner.study, typed), known)
    planned = _cohort_on(task, plan)
    source = _source_of(inspect.stack(context=0)[1].filename)
    cohort = replace(
        planned,
        runs=(planned.runs[0]._replace(seed=request.seed),),
        training=replace(planned.training, settings=typed),
        providers={**planned.providers, "algorithm": source, LENT_LOOP: Provider(distribution=PASSED_IN)},
    )
    return _lent(replace(plan, cohorts=(in_format(cohort),)), runner.folder, known, runner.options.progress)


class _Request(Model):
    algorithm: Text
    regime: Text
    task: Text
    seed: NonNegativeInt
    builds_on: Text
    """The algorithm that this one modifies, or "none"."""
    device: Device | None


class _Untyped(BaseModel):
    """Settings that came as a mapping."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class _Block(OwnLoop):
    """What the planner knows of a `with` block."""

    asked: ObservationFormat | None
    device: Device

    def observation(self, regime: Regime, settings: Any) -> ObservationFormat | None:
        return self.asked

    def resources(self, training: Training) -> Resources:
        return Resources(self.device)

    def train(self, loan: Loan) -> NoReturn:
        raise TypeError("the loop is in the caller's `with` block")


class _Finished(BaseException):
    """Leaves a block whose run is already stored."""


class _FinishedLoan(CountedLoan):
    def another_env(self) -> NoReturn:
        raise _Finished


@contextmanager
def _lent(plan: Plan, folder: Path, known: Registry, progress: bool) -> Iterator[Loan]:
    (cohort,) = plan.cohorts
    (key,) = cohort.runs

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr)

    with ExitStack() as held:
        found = _open_folder(plan, folder, known, held)
        for warning in found.warnings:
            say(warning)
        if key in found.finished or run_path(folder, key).exists():  # It may have ended just before the claim.
            run = next(run for run in _runs_in(folder) if key_of(run) == key)
            loan: CountedLoan = held.enter_context(closing(_FinishedLoan(cohort)))
            loan.final_score = run.evaluations[-1].score
            say(f"{cohort} is already finished, with a score of {loan.final_score:,.6g}.")
            with suppress(_Finished):
                yield loan
            return
        heartbeat = held.enter_context(closing(Heartbeat(folder, cohort.record)))
        loan = held.enter_context(closing(CountedLoan(cohort, heartbeat.beat)))
        # A killed process can write nothing, so its failure is written first. An earlier one does as well.
        provisional = [] if failure_path(folder, key).exists() else [failure_path(folder, key), log_path(folder, key)]
        try:
            if provisional:
                write_failure(folder, key, DIED)
            with suppress(BudgetSpent):
                yield loan
            run = loan.finish()
        except KeyboardInterrupt:
            _remove(provisional)
            raise
        except (Exception, SystemExit) as error:
            write_failure(folder, key, loan.fault(error))
            raise
        store(folder, [run])
        _remove(provisional)
        say(f"{cohort} scored {loan.final_score:,.6g}: {run_path(folder, key)}")


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _open_folder(plan: Plan, folder: Path, known: Registry, held: ExitStack) -> FolderState:
    """Write the run into the folder's manifest and roster, and claim it for as long as `held` lasts."""
    (cohort,) = plan.cohorts
    _survey(plan, folder, known)  # A refusal leaves no trace, not even a lock.
    with planning(folder):
        found = _survey(plan, folder, known)
        try:
            held.enter_context(claimed(folder, cohort.runs))
        except BusyError:
            cause = f"{cohort} is already being trained."
            raise InputError(Problem(str(folder), cause, "wait for that, or ask for another seed.")) from None
        # As if the regime had runs: its suite must keep the tasks that other processes are still training on.
        manifest = updated_manifest(folder, plan.outline, known, [cohort.regime.name])
        write_file(folder / MANIFEST_NAME, manifest)
        write_cohort_index(folder, found.roster, plan.cohorts)
    return found


def _survey(plan: Plan, folder: Path, known: Registry) -> FolderState:
    (cohort,), found = plan.cohorts, read_folder_state(plan, folder, known)
    # These settings have no defaults to fall back on, so one that was added or dropped is a change too.
    if run := earlier_run(folder, cohort):
        changes = differences(run.settings, dict.fromkeys(run.settings) | cohort.record.settings)
        if causes := [f"for {run.algorithm}, {change}" for change in changes]:
            raise InputError(*(Problem(f"{folder}: {run.regime}", cause, OTHER_FOLDER) for cause in causes))
    return found


def _runs_in(folder: Path) -> list[Run]:
    runs = read_runs(folder, problems := Problems())
    problems.raise_any()
    return list(runs.values())


def _registry_with(algorithm: Algorithm) -> Registry:
    known = registry().copy()
    try:
        known.register(SimpleNamespace(regimes_algorithms=hookimpl(lambda: [algorithm])), PASSED_IN, strict=True)
    except InputError as error:
        raise InputError(replace(error.problems[0], where="lend: algorithm")) from None
    return known


def _for_one_algorithm(study: Study, settings: BaseModel) -> Study:
    """Without what the study says of other algorithms. Its settings cannot reach a block, so they must agree."""
    (algorithm,), given, problems = study.algorithms, settings.model_dump(mode="json", by_alias=False), Problems()
    own = f"{algorithm}."
    changes = {key: value for key, value in study.settings.items() if key in given}
    changes |= {key.removeprefix(own): value for key, value in study.settings.items() if key.startswith(own)}
    for name, value in changes.items():
        if value != given.get(name):
            cause = f"{name} is {value} in the study, and {given.get(name)} here."
            problems.add(
                Problem("lend: settings", cause, "make them agree, or name the algorithm that the study means.")
            )
    problems.raise_any()
    proposes = algorithm if study.proposes == algorithm else None
    return study.model_copy(update={"settings": {}, "proposes": proposes, "cohort_size": 1})


def _cohort_on(task: str, plan: Plan) -> Cohort:
    by_task = {cohort.runs[0].task: cohort for cohort in plan.cohorts}
    if not (cohort := by_task.get(plan.cohorts[0].family.task(task) or task)):
        raise InputError(unknown_name("lend: task", "task in this study", task, by_task))
    return cohort


def _typed(settings: BaseModel | Mapping[str, Any] | None) -> BaseModel:
    """A copy, which is known now to be one that the run's file can hold."""
    fix = "give a pydantic model or a dict, of finite numbers, text, booleans and lists of them."
    try:
        model = settings if isinstance(settings, BaseModel) else _Untyped.model_validate(settings or {})
        model.model_dump(mode="json")
        json.dumps(model.model_dump(), default=str, allow_nan=False)  # Pydantic would write an infinity as null.
    except (ValueError, TypeError) as error:
        cause = f"they cannot be recorded: {' '.join(str(error).split()):.200}"
        raise InputError(Problem("lend: settings", cause, fix)) from None
    return model.model_copy(deep=True)


def _source_of(filename: str) -> Provider:
    """A script is known by its name and checksum, as a plugin's file is. A notebook's cell has neither."""
    path = Path(filename)
    if not path.is_file():
        return Provider(distribution=PASSED_IN)
    return Provider(distribution=path.name, version=digest_of([path.read_bytes()]))
