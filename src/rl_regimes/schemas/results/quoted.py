"""A paper's table of aggregates, with no per-task scores behind it."""

from collections.abc import Mapping
from dataclasses import dataclass

from rl_regimes.schemas.definitions.regime import Regime, Suite
from rl_regimes.schemas.results.leaderboard import Estimate


@dataclass(frozen=True)
class QuotedTable:
    """Aggregates copied from a paper. They can be shown and ranked, but not recomputed or checked."""

    name: str
    title: str
    regime: Regime
    suite: Suite
    figures: Mapping[str, Mapping[str, Estimate]]
    """The aggregates by algorithm, and then by metric."""
    reference_table: str = "paper's own"

    @property
    def note(self) -> str:
        return f"Quoted, with the paper's standard errors, and not recomputed: {self.title}."

    def values(self, metric: str) -> dict[str, float]:
        """Return the value of `metric` for each algorithm that has one."""
        found = {name: row[metric].value for name, row in self.figures.items() if metric in row}
        return {name: value for name, value in found.items() if value is not None}
