"""The version of a library, as a run records it."""

import sys
from importlib.metadata import PackageNotFoundError, version


def library_version(distribution: str, module: str) -> str | None:
    """Return the imported module's own version if it has one, since the installed metadata may be another copy's."""
    if stated := getattr(sys.modules.get(module), "__version__", None):
        return str(stated)
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None
