"""One colour for each algorithm, the same in every figure and on every page."""

import zlib

from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.utils.text import spelling_key

# Okabe and Ito's palette for colour-blind readers. Its yellow and black fail on white or on dark, so one is grey.
_CORE = dict(
    zip(CORE_ALGORITHMS, ("#8a8a8a", "#56b4e9", "#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7"), strict=True)
)
# From Paul Tol's palettes for colour-blind readers.
_OTHERS = ("#aa4499", "#999933", "#44aa99", "#cc6677", "#6f63c4", "#ee3377", "#997700", "#117733")


def colour_of(algorithm: str) -> str:
    """It follows from the name alone. Two beyond the core may share one, so a chart must also label its lines."""
    return _CORE.get(algorithm) or _OTHERS[zlib.crc32(spelling_key(algorithm).encode()) % len(_OTHERS)]
