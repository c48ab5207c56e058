"""What a path says of its run, by a layout such as {algorithm}/{task}_{seed}."""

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
        raise InputError(Problem("--layout", f"found {layout!r}.", fix))
    if twice := [name for name in names if flags[name]]:
        raise InputError(Problem("--layout", f"--{twice[0]} says what {{{twice[0]}}} does.", "drop one of them."))


def named_by(layout: str, path: Path, hints: Hints) -> dict[str, str]:
    """A layout that ends in the file's extension is of the file's path. Any other is of its folder's."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100  # A link's own name is the one that the user sees.
    place = whole if layout.endswith(whole.suffix or whole.name) else whole.parent
    parts = re.split(r"(\{\w+\}|\*)", layout.strip("/"))
    wildcards = {"*": "[^/]*", "{algorithm}": "(?P<algorithm>[^/]+)", "{seed}": "(?P<seed>[^/]+?)"}
    for task in (*map(re.escape, _tasks_in(place, hints)), "[^/]+"):
        wildcards["{task}"] = f"(?P<task>{task})"
        pattern = "".join(wildcards.get(part) or re.escape(part) for part in parts)
        if found := re.search(f"/{pattern}$", place.as_posix()):
            return found.groupdict()
    fix = "give how its folder's path ends, or its own with the extension. * stands for any part of a name."
    raise InputError(Problem(str(path), "its path does not fit --layout.", fix))


def with_names(hints: Hints, names: Mapping[str, str]) -> Hints:
    return replace(
        hints,
        algorithm=names.get("algorithm", hints.algorithm),
        tasks=[names["task"]] if "task" in names else hints.tasks,
        seed=names.get("seed", hints.seed),
    )


def _tasks_in(path: Path, hints: Hints) -> list[str]:
    """The longest first: dqn_ms_pacman is of Ms. Pac-Man, though pacman is a game too."""
    stretches = {
        name[first.start() : last.end()]
        for name in path.parts
        for first, last in itertools.combinations_with_replacement(re.finditer(r"[^\W_]+", name), 2)
    }
    return sorted(filter(hints.family_of, stretches), key=lambda task: (-len(task), task))
