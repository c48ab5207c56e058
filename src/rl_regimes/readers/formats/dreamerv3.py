"""DreamerV3's published scores: for each run, the frames at which training episodes ended and what they scored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StrictFloat

from rl_regimes.analysis.boards.integrity import LEAST_SHARE_OF_BUDGET
from rl_regimes.plugins import Conditions, Hints, Reader, Table, TableRow, file_by_file
from rl_regimes.readers.files import read_json
from rl_regimes.readers.importing.training_curves import Episode, window_means
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import count, listing

FRAMES_PER_STEP = 4
WINDOW_FRAMES = 10_000
"""The paper's table is the mean of the episodes that ended in the last such window."""
BIN_FRAMES = 100_000
"""Where most points are at multiples of this, they are bins and not episodes."""

_Curves = dict[str, dict[int, float]]

_LAYOUT = 'a list of {"task", "method", "seed", "xs", "ys"}'
_RELEASED_SETTINGS = {
    "atari100k-dreamerv3": Conditions(sticky_action_probability=0.0, action_set="minimal"),
    "atari57-dreamerv3": Conditions(sticky_action_probability=0.25, action_set="full"),
}


class _Run(BaseModel, defer_build=True):
    task: str
    method: str
    seed: int
    xs: list[Annotated[StrictFloat, Field(ge=0, lt=1e15)]]
    ys: list[StrictFloat | None]
    """None where no episode ended in a bin."""

    def episodes(self) -> list[Episode]:
        return [Episode(x, y) for x, y in zip(self.xs, self.ys, strict=True) if y is not None]


def _read(path: Path, hints: Hints) -> Table:
    runs = {f"{path}[{index}]": run for index, run in enumerate(read_json(path, list[_Run], _LAYOUT))}
    problems = Problems()
    for source, run in runs.items():
        if len(run.xs) != len(run.ys):
            problems.add(Problem(source, f"it has {len(run.xs)} xs and {len(run.ys)} ys.", "give a score for each."))
    problems.raise_any()

    released = _RELEASED_SETTINGS.get(path.name.partition(".")[0], Conditions())
    conditions = Conditions(score_kind="training").over(hints.conditions.over(released))
    rows, notes = list[TableRow](), list[str]()
    for method, found in grouped(runs.items(), lambda pair: pair[1].method).items():
        logs = {source: run.episodes() for source, run in found}
        ends = [episode.end for log in logs.values() for episode in log]
        is_binned = 2 * sum(end % BIN_FRAMES == 0 for end in ends) > len(ends) or not ends
        curves, meaning = _bins(logs) if is_binned and not hints.window_steps else _windows(logs, hints)
        rows += [
            TableRow(source, method, run.task, score, str(run.seed), frame=frame, conditions=conditions)
            for source, run in found
            for frame, score in curves.get(source, {}).items()
        ]
        notes.append(f"These are training returns. A run's score is {meaning}.")
        if left_out := [f"{run.task} seed {run.seed}" for source, run in found if source not in curves]:
            named = listing(left_out, most=50)
            notes.append(f"Left out for want of such a score: {count(len(left_out), 'run')} of {method}, {named}.")
    return Table(rows, notes=notes)


def _bins(logs: Mapping[str, list[Episode]]) -> tuple[_Curves, str]:
    """The 57-game files are averaged already. A long episode can leave a whole run's last bins empty."""
    curves = {source: window_means(log, BIN_FRAMES) for source, log in logs.items() if log}
    least = LEAST_SHARE_OF_BUDGET * max(map(max, curves.values()), default=0)
    whole = {source: curve for source, curve in curves.items() if max(curve) >= least}
    return whole, f"its last bin that has a score, at {least:,.0f} frames or later"


def _windows(logs: Mapping[str, list[Episode]], hints: Hints) -> tuple[_Curves, str]:
    """The last window must be most runs', or a few that ran over would put out all the others."""
    window = hints.window_steps * FRAMES_PER_STEP if hints.window_steps else WINDOW_FRAMES
    curves = {source: window_means(log, window) for source, log in logs.items()}
    end, longest = max((max(curve, default=0), source) for source, curve in curves.items())
    whole = {source: curve for source, curve in curves.items() if end in curve}
    if 2 * len(whole) < len(curves):
        cause = f"most runs have no episode in this one's last {window:,} frames, which end at {end:,}."
        raise InputError(Problem(longest, cause, "cut the runs to one length, or widen --window-steps."))
    return whole, f"the mean of the episodes that ended in frames {end - window:,} to {end:,} (--window-steps)"


READER = Reader(
    name="dreamerv3",
    summary="DreamerV3's published training scores",
    patterns=("atari*.json", "atari*.json.gz"),
    read=file_by_file(_read),
    takes=("window_steps",),
)
