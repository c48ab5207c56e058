"""The version of a library, as a run records it."""

import sys
from importlib.metadata import PackageNotFoundError, version


def library_version(distribution: str, module: str) -> str | None:
    """That of the module, if it has been imported and states one: the installed metadata may be another copy's."""
    if stated := getattr(sys.modules.get(module), "__version__", None):
        return str(stated)
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None
