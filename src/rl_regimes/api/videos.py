"""What `watch` does: plays a stored episode again from its seed and its actions, and films it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from tqdm import tqdm

from rl_regimes.api.registration import registry
from rl_regimes.environments.episodes import (
    record_fault,
    replay_fault,
    replay_obstacle,
    require_installed,
    rounds_differently,
)
from rl_regimes.environments.gymnasium_ids import GYMNASIUM, can_make
from rl_regimes.plugins import Family, FilmedEnvironment, Outcome
from rl_regimes.readers.files import read_text
from rl_regimes.reports.export.video import WRITERS, Screen
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.manifest import RUNS_FOLDER
from rl_regimes.schemas.files.run import Episode, Run
from rl_regimes.utils.errors import InputError, Problem, unknown_name
from rl_regimes.utils.files import atomic_write
from rl_regimes.utils.text import count, listing


@dataclass(frozen=True)
class Film:
    """Of an episode that replayed to its stored score and length."""

    path: Path
    run: Run
    episode: Episode
    difference: str | None
    """Between the emulator that it was filmed on and the one that it was scored on."""


def film_episode(run_path: Path, index: int = 0, out: Path | None = None, *, progress: bool = False) -> Film:
    """Of the run's last evaluation. Only an `out` that was given may replace a file."""
    run, where = _read_run(run_path), f"{run_path}: episode {index}"
    family, task = _registered_task(run, f"{run_path}: task")
    episode = _stored_episode(run, index, family.spec(task, run.conditions).actions, where)
    path = out or Path(f"{run_path.stem}-episode{index}.gif")
    if (writing := WRITERS.get(path.suffix.casefold())) is None:
        fix = f"end it in {listing(WRITERS, 'or')}."
        raise InputError(Problem(str(path), "its suffix names no kind of film.", fix))

    environment, difference = _filmed(family, task, run, str(run_path)), replay_obstacle(run, task, family)
    with (
        atomic_write(path, overwrite=out is not None, parents=False) as draft,
        writing(Path(draft.name), environment.pictures_per_second) as screen,
        tqdm(total=episode.steps, unit=" steps", delay=2, leave=False, disable=None if progress else True) as bar,
    ):
        if fault := replay_fault(episode, _Projected(environment, screen, bar)):
            rounding = "this machine rounds otherwise than the run's" if rounds_differently(run, family) else None
            raise InputError(_astray(where, fault, difference or rounding))
    return Film(path, run, episode, difference)


def _read_run(path: Path) -> Run:
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        fix = f"name one of the JSON files in a submission's {RUNS_FOLDER} folder."
        raise InputError(Problem(str(path), "it is a folder, not a run.", fix))
    return parse(Run, read_text(path), str(path))


def _registered_task(run: Run, where: str) -> tuple[Family, str]:
    """No other is made: Gymnasium would import a module that the name gives."""
    families = registry().families.values()
    regime = registry().regimes.get(run.regime)
    for family in sorted(families, key=lambda each: not regime or each.name != regime.family):
        if task := family.task(run.task):
            return family, task
    if can_make(GYMNASIUM, run.task):
        return GYMNASIUM, run.task
    raise InputError(unknown_name(where, "task", run.task, (task for family in families for task in family.tasks)))


def _stored_episode(run: Run, index: int, allowed_actions: int, where: str) -> Episode:
    episodes = run.evaluations[-1].episodes
    if index not in range(len(episodes)):
        cause = f"the last evaluation has {count(len(episodes), 'episode')}."
        raise InputError(Problem(where, cause, f"they count from 0, so the last is --episode {len(episodes) - 1}."))
    if not episodes[index].actions:
        raise InputError(Problem(where, "it was stored without its actions.", "watch a run from `regimes run`."))
    if fault := record_fault(episodes[index], allowed_actions):
        raise InputError(Problem(where, f"{fault}.", "copy the run again from where it was trained."))
    return episodes[index]


def _filmed(family: Family, task: str, run: Run, where: str) -> FilmedEnvironment:
    if family.make_filmed is None:
        fix = "its plugin should give the Family a make_filmed."
        raise InputError(Problem(where, f"the {family.name} family cannot draw its tasks.", fix))
    require_installed(family, where)
    try:
        return family.make_filmed(task, run.conditions)
    except Exception as error:  # An emulator refuses a condition with whatever its bindings raise.
        cause = f"{task} cannot be made under the run's conditions: {error!r:.200}."
        raise InputError(Problem(where, cause, "copy the run again from where it was trained.")) from None


def _astray(where: str, fault: str, difference: str | None) -> Problem:
    cause = f"{fault}. That is not the episode that was scored, so no film was written."
    if difference:
        return Problem(where, cause, f"watch it where it was trained: {difference}.")
    return Problem(where, cause, "copy the run again, or try its other episodes with `regimes check --replay`.")


@dataclass(frozen=True)
class _Projected:
    """An environment that puts whatever is played in it on a screen."""

    environment: FilmedEnvironment
    screen: Screen
    bar: "tqdm[Any]"

    def reset(self, seed: int | None) -> NDArray[Any]:
        observation = self.environment.reset(seed)
        self._show()
        return observation

    def send(self, action: int) -> None:
        self.environment.send(action)

    def receive(self) -> Outcome:
        outcome = self.environment.receive()
        self._show()
        self.bar.update()
        return outcome

    def _show(self) -> None:
        for picture in self.environment.pictures():
            self.screen(picture)
