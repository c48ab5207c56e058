"""Reads the monitor files of one Stable-Baselines3 run, which has one for each of its environments."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from rl_regimes.readers.files import read_text
from rl_regimes.readers.tables.numbers import Notation
from rl_regimes.readers.tables.sheets import misshapen, text_sheets
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.text import listing

_AS_WRITTEN = "use the file as Stable-Baselines3 wrote it."
_SEPARATE_FOLDERS = "keep each run's monitor files in a folder of their own."


class Monitor(NamedTuple):
    """A run's episodes, in the order in which they ended."""

    where: str
    env_id: str | None
    scores: Sequence[float]
    lengths: Sequence[int]


class _Header(BaseModel, defer_build=True):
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
    episodes = sorted((episode for _, found in logs for episode in found), key=lambda episode: episode.ended_seconds)
    if not episodes:
        cause = "the monitor has no finished episode."
        raise InputError(Problem(where, cause, "leave this run out, or train for longer."))
    env_id, *others = {metadata.env_id for metadata, _ in logs}
    if others:
        cause = f"the monitor files are from different environments: {listing(sorted(map(str, [env_id, *others])))}."
        raise InputError(Problem(where, cause, _SEPARATE_FOLDERS))
    if max(metadata.t_start for metadata, _ in logs) > min(found[-1].ended_seconds for _, found in logs if found):
        cause = "one monitor file ends before another starts, so they are not one run."
        raise InputError(Problem(where, cause, _SEPARATE_FOLDERS))
    # A monitor writes "None" for an environment that has no id.
    env_id = None if env_id == "None" else env_id
    return Monitor(where, env_id, [each.score for each in episodes], [each.length for each in episodes])


def _read_file(path: Path, problems: Problems) -> tuple[_Header, list[_Episode]]:
    first, _, rest = read_text(path).replace("\r\n", "\n").replace("\r", "\n").partition("\n")
    try:
        metadata = _Header.model_validate_json(first.removeprefix("#"))
    except ValidationError:
        cause = f'found {first!r:.40}, but a monitor file starts with #{{"t_start": ...}}.'
        raise InputError(Problem(f"{path}:1", cause, _AS_WRITTEN)) from None
    by_commas, *_ = text_sheets(f"\n{rest}", path)
    records = by_commas.records()
    line, header = next(records, (2, list[str]()))
    if not {"r", "l", "t"} <= set(header):
        cause = f"found the header {','.join(header)!r:.60}, but a monitor file has the columns r, l and t."
        raise InputError(Problem(f"{path}:{line}", cause, _AS_WRITTEN))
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
                problems.add(Problem(source, f"the value {cell!r:.60} in column {name} {error}.", _AS_WRITTEN))
                break
        else:
            episodes.append(_Episode(metadata.t_start + values["t"], values["r"], int(values["l"])))
    return metadata, episodes
