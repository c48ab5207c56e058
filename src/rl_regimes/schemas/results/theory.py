"""What the `theory` commands return. A bound leaves out its constants and logarithms, which are not known."""

import math

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.display import ShownInNotebooks


class Approximator(Model):
    dimension: float
    """Of the features, at each step of an episode."""
    bellman_error: float
    """The inherent Bellman error."""

    @property
    def slope(self) -> float:
        """The regret of each episode that no amount of learning removes."""
        return math.sqrt(self.dimension) * self.bellman_error

    def regret_bound(self, episodes: float, horizon: int) -> float:
        return horizon * (self.dimension * math.sqrt(episodes) + self.slope * episodes)


class BoundsAt(Model):
    episodes: float
    regret_bounds: tuple[float, ...]
    """One for each approximator, in order."""


class Crossover(Model):
    episodes: float
    lower_before: int
    """The index of the approximator whose bound is the lower one until then."""
    lower_after: int


class RegretBounds(Model, ShownInNotebooks):
    """Theorem 3.1."""

    horizon: int
    approximators: tuple[Approximator, ...]
    bounds: tuple[BoundsAt, ...]
    crossovers: tuple[Crossover, ...]


class Construction(RegretBounds):
    """Theorem 3.2. The approximators are alpha, the larger, and then beta."""

    epsilon: float
    episodes_low: float
    episodes_high: float


class Returns(Model):
    probabilities: tuple[float, ...]
    """One for each value of the support."""
    mean: float


class Counterexample(Model, ShownInNotebooks):
    """Proposition 4.1."""

    epsilon: float
    support: tuple[float, ...]
    better_action: Returns
    worse_action: Returns
    learnt: Returns
    """An estimate of the better action's returns."""
    total_variation: float
    """Between that estimate and the truth."""


class SampleBounds(Model, ShownInNotebooks):
    """Section 4: samples to learn one distribution of returns to within epsilon in total variation."""

    epsilon: float
    atoms: int
    fixed_support_bound: float
    """atoms / epsilon^2."""
    quantiles: int
    largest_m: int | None
    """The largest M of Proposition 4.2. Null where it allows none, and then so is the bound."""
    unknown_support_lower_bound: float | None
    """M / epsilon^2."""
