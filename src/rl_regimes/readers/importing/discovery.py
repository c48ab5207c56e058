"""Finds the files that an import names, and hands them to their reader with what their paths say of them."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from rl_regimes.plugins import Hints, Reader, Table
from rl_regimes.readers.importing.overrides import with_hints
from rl_regimes.readers.importing.path_patterns import check_layout, named_by, with_names
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.errors import Problem, Problems
from rl_regimes.utils.text import listing

_FORMAT_HINTS = ("columns", "sheet", "decimal", "rows", "unit", "window_steps", "iteration_frames", "first_iteration")


def read_sources(reader: Reader, paths: Sequence[Path], hints: Hints, layout: str | None = None) -> Table:
    """`layout` is how the paths end, as in {algorithm}/{task}_{seed}."""
    problems, tables = Problems(), []
    _check_hints(reader, hints, problems)
    if layout:
        with problems.gathered():
            check_layout(layout, hints)
    problems.raise_any()

    named = {}
    for path in _files(reader, paths, problems):
        with problems.gathered():
            named[path] = named_by(layout, path, hints) if layout else {}
    for files in grouped(named, lambda path: (path.resolve().parent, *named[path].values())).values():
        with problems.gathered():
            said = with_names(hints, named[files[0]])
            tables.append(with_hints(reader.read(files, said), said))
    table = Table.joined(tables)
    if not table.rows and not problems:
        problems.add(Problem(listing(paths), "it holds no scores.", f"name files in the format {reader.name}."))
    problems.raise_any()
    return table


def _check_hints(reader: Reader, hints: Hints, problems: Problems) -> None:
    """A flag that would change nothing is refused: its user believes that it does."""
    for name in (field.name for field in fields(hints) if field.name in _FORMAT_HINTS):
        if name not in reader.takes and getattr(hints, name) not in (None, {}):
            flag = "--column" if name == "columns" else f"--{name.replace('_', '-')}"
            problems.add(Problem(flag, f"the format {reader.name} has no use for it.", "drop it."))
    if len(hints.tasks) > 1 and "rows" not in reader.takes:
        problems.add(Problem("--task", "only a matrix takes several tasks.", "name one, or use --layout."))


def _files(reader: Reader, paths: Sequence[Path], problems: Problems) -> list[Path]:
    """A file that is named twice is one source."""
    files: dict[str, Path] = {}
    for path in paths:
        found = [path]
        if os.path.isdir(path):  # noqa: PTH112  # These never raise.
            matches = {each for pattern in reader.patterns for each in path.rglob(pattern)}
            # Editors and macOS leave twins and locks beside files.
            found = sorted(each for each in matches if not each.name.startswith((".", "~$")) and not each.is_dir())
        if not found:
            cause = f"it has no file named {listing(reader.patterns, 'or')}."
            problems.add(Problem(str(path), cause, "name the files themselves, or see `regimes list readers`."))
        for file in found:
            if os.path.isfile(file):  # noqa: PTH113
                files.setdefault(os.path.realpath(file), file)
            else:
                problems.add(Problem(str(file), "there is no such file or folder.", "check the path."))
    return list(files.values())
