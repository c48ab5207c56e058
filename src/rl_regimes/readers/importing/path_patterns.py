"""Reads a run's algorithm, task and seed from its path, by a layout such as {algorithm}/{task}_{seed}."""

import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rl_regimes.plugins import Hints
from rl_regimes.utils.errors import InputError, Problem


def check_layout(layout: str, hints: Hints) -> None:
    flags = {"algorithm": hints.algorithm, "task": hints.tasks, "seed": hints.seed}
    names = re.findall(r"\{([^{}]*)\}", layout)
    if not names or len(set(names) & flags.keys()) < len(names):
        fix = "use {algorithm}, {task} and {seed}, each once at most, and * for any other part of a name."
        raise InputError(
            Problem("--layout", f"found {layout!r}, whose placeholders are missing, unknown or repeated.", fix)
        )
    if twice := [name for name in names if flags[name]]:
        name = twice[0]
        cause = f"the {name} is given twice, by {{{name}}} in the layout and by --{name}."
        raise InputError(Problem("--layout", cause, f"remove --{name}, or replace {{{name}}} with *."))


def named_by(layout: str, path: Path, hints: Hints) -> dict[str, str]:
    """Return the text that each placeholder of `layout` matches in `path`.

    A layout that ends in the file's extension is matched against the file's path, and any other against its folder's.
    """
    whole = Path(os.path.abspath(path))  # noqa: PTH100  # A link's own name is the one that the user sees.
    place = whole if layout.endswith(whole.suffix or whole.name) else whole.parent
    parts = re.split(r"(\{\w+\}|\*)", layout.strip("/"))
    wildcards = {"*": "[^/]*", "{algorithm}": "(?P<algorithm>[^/]+)", "{seed}": "(?P<seed>[^/]+?)"}
    for task in (*map(re.escape, _tasks_in(place, hints)), "[^/]+"):
        wildcards["{task}"] = f"(?P<task>{task})"
        pattern = "".join(wildcards.get(part) or re.escape(part) for part in parts)
        if found := re.search(f"/{pattern}$", place.as_posix()):
            return found.groupdict()
    fix = (
        "write the layout as the end of the folder's path, or as the end of the file's path with its extension. "
        "Use * for any other part of a name."
    )
    raise InputError(Problem(str(path), f"this path does not fit --layout {layout!r}.", fix))


def with_names(hints: Hints, names: Mapping[str, str]) -> Hints:
    return replace(
        hints,
        algorithm=names.get("algorithm", hints.algorithm),
        tasks=[names["task"]] if "task" in names else hints.tasks,
        seed=names.get("seed", hints.seed),
    )


def _tasks_in(path: Path, hints: Hints) -> list[str]:
    """Return the task names in `path`, longest first, so that dqn_ms_pacman means ms_pacman and not pacman."""
    candidates = {
        name[first.start() : last.end()]
        for name in path.parts
        for first, last in itertools.combinations_with_replacement(re.finditer(r"[^\W_]+", name), 2)
    }
    return sorted(filter(hints.family_of, candidates), key=lambda task: (-len(task), task))
