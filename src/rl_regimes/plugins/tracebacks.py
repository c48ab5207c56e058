"""Summarises a plugin's exception in one line, for a message."""

import os
import sysconfig
import traceback
from pathlib import Path

_OURS = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def is_users_own(filename: str) -> bool:
    return not filename.startswith((_OURS, *_LIBRARIES))


def error_summary(error: BaseException) -> str:
    """Return the error's type and text, with the last line of the traceback in the user's code, or else a library's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, "<")) and not {"importlib", "pluggy"} & set(Path(frame.filename).parts)
    ]
    frames = [frame for frame in frames if is_users_own(frame.filename)] or frames
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
