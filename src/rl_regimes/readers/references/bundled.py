"""Papers' per-game means that ship with the package. A reference that has them is an ordinary submission."""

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
"""References that have aggregates only."""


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
    """Its path is its name, so that no output depends on where the package is installed."""
    return replace(read_submission(FOLDER / name, registry, proposes=proposes), path=Path(name))
