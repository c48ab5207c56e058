"""One colour for each algorithm, the same in every figure."""

import zlib

from rl_regimes.schemas.submission import CORE_ALGORITHMS
from rl_regimes.utils.text import spelling_key

# Okabe and Ito's palette for colour-blind readers. Grey stands in for yellow and black, which vanish on a white
# or a dark background.
_CORE = dict(
    zip(
        map(spelling_key, CORE_ALGORITHMS),
        ("#8a8a8a", "#56b4e9", "#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7"),
        strict=True,
    )
)
# From Paul Tol's palettes for colour-blind readers.
_OTHERS = ("#aa4499", "#999933", "#44aa99", "#cc6677", "#6f63c4", "#ee3377", "#997700", "#117733")


def colour_of(algorithm: str) -> str:
    """Return the colour of an algorithm, which depends only on its name.

    Two algorithms outside the core baselines may share a colour, so a chart must also label its lines.
    """
    key = spelling_key(algorithm)
    return _CORE.get(key) or _OTHERS[zlib.crc32(key.encode()) % len(_OTHERS)]
