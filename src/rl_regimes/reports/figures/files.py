"""Checks the path of a figure's file, and saves the figure there."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import atomic_write, unwritable
from rl_regimes.utils.text import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNDATED: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
"""The metadata that keeps the date out of a file of each format, so that its bytes are repeatable."""
DOTS_PER_INCH = 200
MOST_PIXELS = 100_000_000


def check_figure_file(file: Path) -> None:
    """Raise `InputError` if a figure could not be saved at `file`, so that no work is done in vain."""
    if file.suffix.lower() not in UNDATED:
        found = f"the extension {file.suffix}" if file.suffix else "no extension"
        cause = f"a figure cannot be saved in a file with {found}."
        raise InputError(Problem(str(file), cause, f"end the file's name with {listing(UNDATED, 'or')}."))
    try:
        if not file.parent.is_dir():
            fix = "create that folder, or choose a path in an existing one."
            raise InputError(Problem(str(file), f"there is no folder {file.parent}.", fix))
        if file.is_dir():
            fix = "give the path of a file, such as figure.pdf."
            raise InputError(Problem(str(file), "this path is a folder, not a file.", fix))
        if not os.access(file if file.exists() else file.parent, os.W_OK):
            raise unwritable(file, "permission denied")
    except OSError as error:
        raise unwritable(file, error.strerror) from None


def save(figure: "Figure", file: Path) -> None:
    extension = file.suffix.lower()
    dpi = min(DOTS_PER_INCH, (MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    with atomic_write(file, parents=False) as draft:
        figure.savefig(draft, format=extension[1:], dpi=dpi, metadata=UNDATED[extension])
