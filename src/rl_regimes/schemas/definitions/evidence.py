"""The levels of evidence behind a score, from the weakest to the strongest."""

from typing import Literal, get_args

Evidence = Literal["declared", "measured", "replayed"]


EVIDENCE_LEVELS: tuple[Evidence, ...] = get_args(Evidence)
