"""The levels of evidence behind a score, from the weakest to the strongest."""

from typing import Literal, get_args

Evidence = Literal["declared", "measured", "replayed"]
"""How a score is known: `declared` in a table, `measured` by the harness, or `replayed` from its stored actions."""
EVIDENCE_LEVELS: tuple[Evidence, ...] = get_args(Evidence)
