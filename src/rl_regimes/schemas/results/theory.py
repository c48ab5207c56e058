"""The results of the functions in `rl_regimes.theory`. The bounds omit their unknown constants and logarithms.

A notebook shows each result as a table, and `plot` draws it. Theorems are numbered as in Korkmaz's paper.
"""

import math

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.display import ShownInNotebooks


class Approximator(Model):
    """A linear function approximator, described by its size and its approximation error."""

    dimension: float
    """The dimension `d` of the features, at each step of an episode."""
    bellman_error: float
    """The inherent Bellman error, `I`."""

    @property
    def slope(self) -> float:
        """The factor `sqrt(d) I`: the part of the bound, for each episode and step, that no learning removes."""
        return math.sqrt(self.dimension) * self.bellman_error

    def regret_bound(self, episodes: float, horizon: int) -> float:
        """Return the bound of Theorem 3.1, `H (d sqrt(K) + sqrt(d) I K)`.

        Args:
            episodes: The number of episodes, `K`.
            horizon: The number of steps in an episode, `H`.

        Returns:
            The bound on the total regret after that many episodes.
        """
        return horizon * (self.dimension * math.sqrt(episodes) + self.slope * episodes)


class BoundsAt(Model):
    """The regret bounds after one number of episodes."""

    episodes: float
    """The number of episodes, `K`."""
    regret_bounds: tuple[float, ...]
    """The bound of each approximator, in the order of `RegretBounds.approximators`."""


class Crossover(Model):
    """The point at which the regret bounds of two approximators cross."""

    episodes: float
    """The number of episodes at which the two bounds are equal."""
    lower_before: int
    """The index of the approximator whose bound is lower before that point."""
    lower_after: int
    """The index of the approximator whose bound is lower after that point."""


class RegretBounds(Model, ShownInNotebooks):
    """The result of `theory.regret`: the regret bounds of Theorem 3.1, and the points at which they cross."""

    horizon: int
    """The number of steps in an episode, `H`."""
    approximators: tuple[Approximator, ...]
    """The approximators, in the order in which they were given."""
    bounds: tuple[BoundsAt, ...]
    """The bounds at each number of episodes, in increasing order."""
    crossovers: tuple[Crossover, ...]
    """The points at which two bounds cross, in increasing order."""


class Construction(RegretBounds):
    """The result of `theory.construction`: the two approximators of Theorem 3.2, whose ranking reverses with data.

    The first of `approximators` is alpha, the larger one, and the second is beta.
    """

    epsilon: float
    """The parameter that sets how much smaller and coarser beta is than alpha."""
    episodes_low: float
    """The theorem's low-data budget, `K_low`, in episodes."""
    episodes_high: float
    """The theorem's high-data budget, `K_high`, in episodes."""


class Returns(Model):
    """A distribution of returns."""

    probabilities: tuple[float, ...]
    """The probability of each value in `Counterexample.support`."""
    mean: float
    """The expected return."""


class Counterexample(Model, ShownInNotebooks):
    """The result of `theory.counterexample`: Proposition 4.1's small error that reverses the order of two actions."""

    epsilon: float
    """The gap between the two actions' values, which is also the size of the error."""
    support: tuple[float, ...]
    """The values that a return can take."""
    better_action: Returns
    """The true distribution of the better action's returns."""
    worse_action: Returns
    """The true distribution of the worse action's returns."""
    learnt: Returns
    """An estimate of the better action's distribution, whose mean is below that of the worse action."""
    total_variation: float
    """The total variation distance between `learnt` and `better_action`."""


class SampleBounds(Model, ShownInNotebooks):
    """The result of `theory.samples`: Section 4's bounds on the samples needed to learn a distribution of returns."""

    epsilon: float
    """The error that is allowed, in total variation."""
    atoms: int
    """The size of a fixed support, as in C51."""
    fixed_support_bound: float
    """The bound for a fixed support, `atoms / epsilon^2`."""
    quantiles: int
    """The size of a learnt support, as in QR-DQN."""
    largest_m: int | None
    """The largest `M` that Proposition 4.2 allows. Null if it allows none."""
    unknown_support_lower_bound: float | None
    """The lower bound for a learnt support, `M / epsilon^2`. Null if `largest_m` is."""
