"""How results appear in a notebook.

The renderers are in `reports`, which `schemas` may not import, so `api.notebooks` registers them with `to_markdown`.
"""

from functools import singledispatch


@singledispatch
def to_markdown(result: object) -> str | None:
    """Return `result` as Markdown, or None if no renderer is registered for its class."""
    return None


class ShownInNotebooks:
    """A base class for results that a notebook shows as tables."""

    def _repr_markdown_(self) -> str | None:
        # IPython looks for a method of this name, and falls back on `repr` if it returns None.
        return to_markdown(self)
