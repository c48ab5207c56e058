"""Text, TOML and JSON files and archives, with every failure as a problem."""

import gzip
import json
import os
import tomllib
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from rl_regimes.utils.errors import InputError, Problem

MAX_MEGABYTES = 128
"""For one file, and for a submission's tables together, after decompression."""
MAX_TOML_MEGABYTES = 1
MAX_CELLS = 10_000_000
"""In a workbook or in arrays, where a byte can stand for many."""

Shape = TypeVar("Shape")


def inside(folder: Path, path: Path, where: str) -> Path:
    """`path`, unless it leaves the folder. A submission may come from a stranger, and errors quote what they read."""
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InputError(Problem(where, f"{name!r} is outside the submission's folder.", "copy it into the folder."))
    # These two never raise. A pipe or a device would keep the reader waiting.
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH110, PTH112, PTH113
        raise InputError(Problem(where, f"{name!r} is not an ordinary file.", "put a copy of its content there."))
    return path


def check_size(where: object, size_bytes: int, megabytes: int = MAX_MEGABYTES) -> None:
    if size_bytes > megabytes * 2**20:
        raise InputError(Problem(str(where), f"it is over the limit of {megabytes} MB.", "split or thin it."))


def check_cells(where: object, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(Problem(str(where), f"it is over the limit of {MAX_CELLS:,} cells.", "split or thin it."))


def read_text(path: Path, megabytes: int = MAX_MEGABYTES) -> str:
    where, limit = str(path), megabytes * 2**20
    try:
        with gzip.open(path) if path.suffix.casefold() == ".gz" else path.open("rb") as file:
            content = file.read(limit + 1)
        check_size(where, len(content), megabytes)
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        problem = Problem(f"{path}:{line}", "this is not UTF-8 text.", 'save it as UTF-8 (in Excel, "CSV UTF-8").')
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        problem = Problem(where, f"it is not a whole gzip file ({error}).", "copy it again, or drop the .gz.")
    except OSError as error:
        problem = Problem(where, f"it cannot be read ({error.strerror}).", "check the path.")
    raise InputError(problem)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_MEGABYTES))
    except RecursionError:
        raise InputError(Problem(str(path), "its brackets are nested too deeply.", "flatten them.")) from None
    except InputError:
        raise
    except ValueError as error:  # A syntax error, or a number of thousands of digits.
        fix = 'mend that line. Text goes in straight quotes, as in title = "DrQ".'
        raise InputError(Problem(str(path), f"it is not valid TOML: {error}.", fix)) from None


def read_json(path: Path, shape: type[Shape], layout: str) -> Shape:
    """`layout` says in words what `shape` is."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(Problem(str(path), f"the key {key!r:.60} appears twice.", "keep one of them."))
        return found

    text = read_text(path)
    try:
        return TypeAdapter(shape).validate_python(json.loads(text, object_pairs_hook=without_repeats))
    except InputError:
        raise
    except ValidationError as error:
        faults = [
            (each["loc"], "it is missing" if each["type"] == "missing" else _misfit(each)) for each in error.errors()
        ]
        fix = f"the file should be {layout}."
        raise InputError(
            *(Problem(f"{path}{''.join(f'[{part!r}]' for part in at)}", f"{cause}.", fix) for at, cause in faults)
        ) from None
    except json.JSONDecodeError as error:
        problem = Problem(f"{path}:{error.lineno}", f"it is not valid JSON: {error.msg}.", "mend it or copy it again.")
    except (RecursionError, ValueError):
        problem = Problem(str(path), "it has a number or a nesting too long to read.", f"the file should be {layout}.")
    raise InputError(problem)


def _misfit(detail: ErrorDetails) -> str:
    wanted = "it should be an object" if detail["type"] == "model_type" else detail["msg"].replace("Input", "it")
    return f"found {detail['input']!r:.40}, but {wanted}"


@contextmanager
def reading_archive(path: Path, kind: str, fix: str) -> Iterator[None]:
    """Around a library that reads a zip archive. `zipfile` unpacks no more of a member than its stated size."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(Problem(str(path), f"it cannot be read ({error.strerror}).", "check the path.")) from None
    except Exception as error:  # Damage surfaces as whatever the parser that meets it happens to raise.
        raise InputError(Problem(str(path), f"it cannot be read as {kind} ({error!s:.100}).", fix)) from None


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    fix = "nothing is unpickled, so save plain arrays of numbers with numpy.savez."
    with reading_archive(path, "an .npz archive", fix), np.load(path, allow_pickle=False) as archive:
        arrays = {name: np.asarray(archive[name]) for name in archive.files}
    check_cells(path, sum(array.size for array in arrays.values()))
    return arrays
