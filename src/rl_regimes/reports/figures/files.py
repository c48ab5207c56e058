"""Where a figure may be saved, and saving it."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNDATED: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
"""By extension, the metadata that keeps the time out of a file."""
DOTS_PER_INCH = 200
MOST_PIXELS = 100_000_000


def check_figure_file(file: Path) -> None:
    if file.suffix.lower() not in UNDATED:
        cause = "its extension names no format that a figure is saved in."
        raise InputError(Problem(str(file), cause, f"end it with {listing(UNDATED, 'or')}."))
    try:
        if not file.parent.is_dir():
            raise InputError(Problem(str(file), f"there is no folder {file.parent}.", "make it, or name another."))
        if file.is_dir():
            raise _unwritable(file, "it is a folder")
        if not os.access(file if file.exists() else file.parent, os.W_OK):
            raise _unwritable(file, "permission denied")
    except OSError as error:
        raise _unwritable(file, error.strerror) from None


def save(figure: "Figure", file: Path) -> None:
    """It is rendered in memory, so that a failure to draw leaves an older file whole."""
    extension, content = file.suffix.lower(), io.BytesIO()
    dpi = min(DOTS_PER_INCH, (MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    figure.savefig(content, format=extension[1:], dpi=dpi, metadata=UNDATED[extension])
    try:
        file.write_bytes(content.getvalue())
    except OSError as error:
        raise _unwritable(file, error.strerror) from None


def _unwritable(file: Path, reason: str | None) -> InputError:
    return InputError(Problem(str(file), f"it cannot be written: {reason}.", "name a file that you may write."))
