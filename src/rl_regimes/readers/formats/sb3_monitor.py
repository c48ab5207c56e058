"""The monitor files of one Stable-Baselines3 run, one for each of its environments."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from rl_regimes.readers.files import read_text
from rl_regimes.readers.tables.numbers import Notation
from rl_regimes.readers.tables.sheets import misshapen, text_sheets
from rl_regimes.utils.errors import InputError, Problem, Problems

_AS_WRITTEN = "use the file as Stable-Baselines3 wrote it."
_APART = "keep each run's monitor files in a folder of their own."


class Monitor(NamedTuple):
    """A run's episodes, in the order in which they ended."""

    where: str
    env_id: str | None
    scores: Sequence[float]
    lengths: Sequence[int]


class _Opening(BaseModel, defer_build=True):
    t_start: FiniteFloat
    env_id: str | None = None


class _Episode(NamedTuple):
    ended_seconds: float
    score: float
    length: int


def read_monitors(files: Sequence[Path]) -> Monitor:
    problems, logs = Problems(), []
    for path in files:
        with problems.gathered():
            logs.append(_read_file(path, problems))
    problems.raise_any()
    where = str(files[0] if len(files) == 1 else files[0].parent)
    episodes = sorted((each for _, found in logs for each in found), key=lambda episode: episode.ended_seconds)
    if not episodes:
        raise InputError(Problem(where, "no episode has ended in it.", "leave this run out, or train for longer."))
    env_id, *others = {opening.env_id for opening, _ in logs}
    if others:
        raise InputError(Problem(where, "its monitor files are of different environments.", _APART))
    if max(opening.t_start for opening, _ in logs) > min(found[-1].ended_seconds for _, found in logs if found):
        raise InputError(Problem(where, "one monitor file ends before another starts: they are not one run.", _APART))
    # A monitor writes "None" for an environment that has no id.
    env_id = None if env_id == "None" else env_id
    return Monitor(where, env_id, [each.score for each in episodes], [each.length for each in episodes])


def _read_file(path: Path, problems: Problems) -> tuple[_Opening, list[_Episode]]:
    first, _, rest = read_text(path).replace("\r\n", "\n").replace("\r", "\n").partition("\n")
    try:
        opening = _Opening.model_validate_json(first.removeprefix("#"))
    except ValidationError:
        raise InputError(Problem(f"{path}:1", 'it does not open with #{"t_start": ...}.', _AS_WRITTEN)) from None
    by_commas, *_ = text_sheets(f"\n{rest}", path)
    records = by_commas.records()
    line, header = next(records, (2, list[str]()))
    if not {"r", "l", "t"} <= set(header):
        raise InputError(Problem(f"{path}:{line}", "there are no columns r, l and t.", _AS_WRITTEN))
    episodes, notation = [], Notation()
    for line, cells in records:
        source = f"{path}:{line}"
        if problem := misshapen(source, cells, len(header)):
            problems.add(problem)
            continue
        values = {}
        for name, convert in (("r", notation.number), ("l", notation.count), ("t", notation.number)):
            cell = cells[header.index(name)]
            try:
                values[name] = convert(cell)
                if name != "r" and not 0 <= values[name] < 1e15:
                    raise ValueError("is out of range")
            except ValueError as error:
                problems.add(Problem(source, f"the {name} {cell!r:.60} {error}.", _AS_WRITTEN))
                break
        else:
            episodes.append(_Episode(opening.t_start + values["t"], values["r"], int(values["l"])))
    return opening, episodes
