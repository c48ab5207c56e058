"""Where a figure may be saved, and saving it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import atomic_write, unwritable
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
            raise unwritable(file, "it is a folder")
        if not os.access(file if file.exists() else file.parent, os.W_OK):
            raise unwritable(file, "permission denied")
    except OSError as error:
        raise unwritable(file, error.strerror) from None


def save(figure: "Figure", file: Path) -> None:
    extension = file.suffix.lower()
    dpi = min(DOTS_PER_INCH, (MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    with atomic_write(file, parents=False) as draft:
        figure.savefig(draft, format=extension[1:], dpi=dpi, metadata=UNDATED[extension])
