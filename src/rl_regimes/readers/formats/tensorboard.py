"""Reads TensorBoard event files as CleanRL writes them. Every event is read, with no downsampling."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rl_regimes.plugins import Conditions, Hints, Reader, Table, TableRow
from rl_regimes.readers.files import check_size
from rl_regimes.readers.importing.training_curves import Episode, mean, training_curve, window_note, window_steps
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import listing

TRAINING_TAG = "charts/episodic_return"
EVALUATION_TAG = "eval/episodic_return"
"""The step of this scalar is the index of the episode, and not a step of training."""
RECORD_FRAMING_BYTES = 16

_FOLDER_NAME = re.compile(r"(?P<env_id>.+?)__(?P<exp_name>.+)__(?P<seed>\d+)__\d+")


class _Log(NamedTuple):
    scalars: dict[str, list[Episode]]
    settings: dict[str, str]


def _read(files: Sequence[Path], hints: Hints) -> Table:
    folder = files[0].parent
    scalars, settings = _read_log(files)
    if named := _FOLDER_NAME.fullmatch(folder.absolute().name):
        settings = named.groupdict() | settings
    kind = hints.conditions.score_kind
    tag = TRAINING_TAG if kind in (None, "training") else EVALUATION_TAG
    if tag not in scalars:
        cause = f"the log has no scalar {tag}, only {listing(scalars)}." if scalars else "the log has no scalars."
        fix = "name the folders that CleanRL wrote, or export the scores as CSV and use `regimes import tidy`."
        if TRAINING_TAG in scalars:
            fix = "remove --score-kind, because these are training returns."
        elif EVALUATION_TAG in scalars:
            fix = f"use --score-kind final, which reads {EVALUATION_TAG}."
        raise InputError(Problem(str(folder), cause, fix))
    episodes = scalars[tag]
    if episodes != sorted(episodes, key=lambda episode: episode.end) or episodes[0].end < 0:
        cause = f"the steps of {tag} go backwards, as they do when two runs share a folder."
        raise InputError(Problem(str(folder), cause, "keep each run's event files in a folder of their own."))
    algorithm, task, seed = hints.identify(
        folder, algorithm=settings.get("exp_name"), task=settings.get("env_id"), seed=settings.get("seed")
    )

    run = partial(TableRow, str(folder), algorithm, task, seed=seed)
    if tag == EVALUATION_TAG:
        trained = settings.get("total_timesteps", "")
        final = Conditions(score_kind="final", eval_episodes=len(episodes))
        score = mean([episode.score for episode in episodes])
        row = run(score, step=int(trained) if trained.isdecimal() else None, conditions=final)
        return Table([row], notes=[f"A run's score is the mean of {tag}."])
    steps, training = window_steps(hints, episodes[-1].end), Conditions(score_kind="training")
    rows = [run(score, step=step, conditions=training) for step, score in training_curve(episodes, steps).items()]
    unread = [f"There is also {EVALUATION_TAG}, which --score-kind final reads."] if EVALUATION_TAG in scalars else []
    return Table(rows, notes=[window_note(steps), *unread])


def _read_log(files: Sequence[Path]) -> _Log:
    scalars, settings = defaultdict[str, list[Episode]](list), dict[str, str]()
    for path in sorted(files):  # The names of event files start with the time.
        for event in _events(path):
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    scalars[value.tag].append(Episode(event.step, value.simple_value))
                elif value.tag.startswith("hyperparameters"):
                    markdown = b"".join(value.tensor.string_val).decode(errors="replace")
                    settings |= dict(re.findall(r"^\|(\w+)\|(.*)\|$", markdown, re.MULTILINE))
    return _Log(dict(scalars), settings)


def _events(path: Path) -> Iterator[Any]:
    try:
        from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
        from tensorboard.compat.proto.event_pb2 import Event
    except ImportError:
        fix = "run `pip install tensorboard`."
        raise InputError(Problem("tensorboard", "this format needs the tensorboard package.", fix)) from None

    size, offset = path.stat().st_size, 0
    check_size(path, size)
    try:
        for record in RawEventFileLoader(str(path)).Load():
            yield Event.FromString(record)
            offset += len(record) + RECORD_FRAMING_BYTES
    except Exception as error:  # TensorBoard raises its own classes, or TensorFlow's if that is installed.
        cause = f"the event file cannot be read ({error!s:.100})."
        raise InputError(Problem(str(path), cause, "copy the file again.")) from None
    if offset < size:  # The loader stops silently at a damaged record.
        cause = f"the event file is damaged or cut short after byte {offset:,} of {size:,}."
        raise InputError(Problem(str(path), cause, "copy the file again once the run has ended."))


READER = Reader(
    name="tensorboard",
    summary="CleanRL's TensorBoard logs, a folder for each run",
    patterns=("events.out.tfevents.*",),
    read=_read,
    takes=("window_steps",),
)
