"""Reads the published scores that ship with the package. Those with per-game means are ordinary submissions."""

from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.files import read_toml
from rl_regimes.readers.submissions.submission import read_submission
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.manifest import MANIFEST_NAME, AlgorithmEntry, Manifest
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.schemas.results.quoted import QuotedTable
from rl_regimes.schemas.submission import Submission

FOLDER = Path(__file__).with_name("published")

QUOTED = {file.stem: file for file in sorted(FOLDER.glob("*.toml"))}
"""The published tables that have only aggregate scores, and no score for each game."""


def read_quoted(name: str, registry: Registry) -> QuotedTable:
    data = read_toml(QUOTED[name])
    figures = {
        algorithm: {metric: Estimate(value=value, sem=sem) for metric, (value, sem) in row.items()}
        for algorithm, row in data["figures"].items()
    }
    return QuotedTable(name, data["title"], registry.regimes[data["regime"]], registry.suites[data["suite"]], figures)


@cache
def bundled_manifests() -> dict[str, Manifest]:
    files = sorted(FOLDER.glob(f"*/{MANIFEST_NAME}"))
    return {file.parent.name: parse(Manifest, read_toml(file), str(file)) for file in files}


def bundled_entries() -> list[tuple[str, AlgorithmEntry]]:
    return [pair for manifest in bundled_manifests().values() for pair in manifest.algorithms.items()]


@lru_cache(maxsize=32)
def read_bundled(name: str, registry: Registry, proposes: str | None = None) -> Submission:
    """Read a bundled reference. Its path is set to its name, so that no output depends on where it is installed."""
    return replace(read_submission(FOLDER / name, registry, proposes=proposes), path=Path(name))
