"""Reads Dopamine's baselines: a file for each game, with each agent's mean training return in each iteration."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, StrictFloat

from rl_regimes.plugins import Conditions, Hints, Reader, Table, TableRow, file_by_file
from rl_regimes.readers.files import read_json
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import spelling_key

ITERATION_FRAMES = 1_000_000
STICKY_ACTION_PROBABILITY = 0.25

_LAYOUT = 'a list of {"Iteration", "Value", "Agent"}'
_FILE_NAME = re.compile(r"(?P<game>.*?)(_(?P<network>CNN|Impala))?(\.json)?(\.gz)?", re.IGNORECASE | re.DOTALL)
_VARIANTS = ("IQN", "QR-DQN", "Quantile (JAX)", "Rainbow")
_VARIANTS_NOTE = (
    "Dopamine's agents differ from the published algorithms: its IQN has 3-step returns, its quantile agent has "
    "3-step returns and prioritized replay, and its Rainbow has no Double-Q, dueling or noisy layers. "
    "Record this with `variant` in the manifest."
)
_POOLED_NOTE = (
    "Some files group their rows by iteration and do not say which run a value is from. Only their last iteration "
    "was read, with each value as one run, so those runs have no curves."
)


class _Record(BaseModel, defer_build=True):
    iteration: Annotated[int, Field(alias="Iteration", ge=0, le=10**9)]
    value: Annotated[StrictFloat, Field(alias="Value")]
    agent: Annotated[str, Field(alias="Agent")]


class _Point(NamedTuple):
    source: str
    iteration: int
    score: float


def _read(path: Path, hints: Hints) -> Table:
    if path.name.endswith(".vg.json"):
        return Table([], notes=["Files named *.vg.json are chart specifications, and were left out."])
    records = read_json(path, list[_Record], _LAYOUT)
    game, network = _game_and_network(path, hints)
    frames = hints.iteration_frames or ITERATION_FRAMES
    sticky = hints.conditions.sticky_action_probability
    sticky = STICKY_ACTION_PROBABILITY if sticky is None else sticky
    conditions = Conditions(score_kind="training", sticky_action_probability=sticky)
    rows: list[TableRow] = []
    notes = [
        f"These are training returns, assumed to be from iterations of {frames:,} frames (--iteration-frames) "
        f"with a sticky action probability of {sticky} (--condition)."
    ]
    keys = {agent: spelling_key(agent) for agent in {record.agent for record in records}}
    for found in grouped(enumerate(records), lambda pair: keys[pair[1].agent]).values():
        agent = found[0][1].agent.strip()
        points = [_Point(f"{path}[{index}]", record.iteration, record.value) for index, record in found]
        pooled, algorithm = _is_pooled(points), f"{agent} ({network})" if network else agent
        rows += [
            TableRow(source, algorithm, game, score, str(run), frame=(iteration + 1) * frames, conditions=conditions)
            for run, (source, iteration, score) in (_last_values(points) if pooled else _runs_in_turn(points))
        ]
        notes += [_POOLED_NOTE] * pooled + [_VARIANTS_NOTE] * (agent in _VARIANTS)
    return Table(rows, notes=notes)


def _game_and_network(path: Path, hints: Hints) -> tuple[str, str | None]:
    name = _FILE_NAME.fullmatch(path.name)
    assert name is not None  # Every part of the pattern is optional.
    game = name["game"] if hints.family_of(name["game"]) else next(iter(hints.tasks), None)
    if game is None:
        cause = f"the file's name should give the game, but {name['game']!r} is not a known game."
        raise InputError(Problem(str(path), cause, "add --task GAME, or rename the file, as in pong.json."))
    return game, name["network"]


def _is_pooled(points: Sequence[_Point]) -> bool:
    """Return whether the points are grouped by iteration, with the values of several runs side by side."""
    iterations = [point.iteration for point in points]
    return iterations == sorted(iterations) and 1 < len(set(iterations)) < len(iterations)


def _last_values(points: Sequence[_Point]) -> Iterator[tuple[int, _Point]]:
    return enumerate(point for point in points if point.iteration == points[-1].iteration)


def _runs_in_turn(points: Sequence[_Point]) -> Iterator[tuple[int, _Point]]:
    """Yield each point with the index of its run. A new run starts wherever the iteration returns to 0."""
    run, previous = -1, None
    for point in points:
        if point.iteration == 0:
            run += 1
        elif previous is None or point.iteration <= previous:
            place = "comes first" if previous is None else f"follows {previous}"
            cause = f"iteration {point.iteration} {place}, so the run that it belongs to is unknown."
            raise InputError(Problem(point.source, cause, "list the runs one after another, each from iteration 0."))
        previous = point.iteration
        yield run, point


READER = Reader(
    name="dopamine",
    summary="Dopamine's baselines, a file for each game",
    patterns=("*.json", "*.json.gz"),
    read=file_by_file(_read),
    takes=("iteration_frames",),
)
