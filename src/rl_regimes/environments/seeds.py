"""Every seed that a run uses, derived from its task and its run seed.

Hashing keeps the streams apart. Adding offsets would not: ale-py seeds copy i with seed + i, so
neighbouring runs would share their games.
"""

import hashlib


def _derive(*parts: object) -> int:
    """Return the first 31 bits of the parts' SHA-256, since ale-py takes no seed of 2**31 or more."""
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1


def evaluation_seed(task: str, run_seed: int, step: int, episode: int) -> int:
    return _derive("eval", task, run_seed, step, episode)


def exploration_seed(episode_seed: int) -> int:
    """Return the seed of an evaluation episode's random actions, which is separate from the environment's."""
    return _derive("explore", episode_seed)


def training_seed(task: str, run_seed: int, reseeds: int = 0) -> int:
    return _derive("train", task, run_seed, *([reseeds] if reseeds else []))


def agent_seed(task: str, run_seed: int) -> int:
    return _derive("agent", task, run_seed)
