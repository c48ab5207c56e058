"""The theory of sections 3 and 4 of Korkmaz's paper, worked in numbers.

These are bounds with their unknown constants and logarithms left out. They show how things scale, and predict no score.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from rl_regimes.schemas.results.theory import (
    Approximator,
    BoundsAt,
    Construction,
    Counterexample,
    Crossover,
    RegretBounds,
    Returns,
    SampleBounds,
)
from rl_regimes.utils.errors import InputError, Problem

__all__ = ["construction", "counterexample", "regret", "samples"]

LARGEST = 1e12
"""The limit on a dimension, a horizon or a count, so that its powers stay within floating point."""
MOST_EPISODES = 1e150


def regret(
    approximators: Iterable[tuple[float, float]], *, horizon: int = 1, episodes: Iterable[float] = ()
) -> RegretBounds:
    """Evaluate the regret bound of Theorem 3.1 for several function approximators, and find where the bounds cross.

    After K episodes the bound is `H (d sqrt(K) + sqrt(d) I K)`, for a horizon H, a dimension d and a Bellman error I.

    Args:
        approximators: From 1 to 100 pairs of a dimension and an inherent Bellman error.
        horizon: The number of steps in an episode, which scales every bound alike.
        episodes: The episode counts at which to give the bounds. By default, powers of ten that span the crossovers.

    Returns:
        Each approximator's bound at each episode count, and the counts at which two bounds cross.

    Raises:
        InputError: If a number is out of range. The message gives the range.
    """
    pairs, episodes = list(approximators), sorted(episodes)
    _require(
        ("approximators", len(pairs), 1, 100),
        ("horizon", horizon, 1, LARGEST),
        *(("dimension", dimension, 1, LARGEST) for dimension, _ in pairs),
        *(("bellman_error", error, 0, LARGEST) for _, error in pairs),
        *(("episodes", each, 1, MOST_EPISODES) for each in episodes),
    )
    models = tuple(Approximator(dimension=dimension, bellman_error=error) for dimension, error in pairs)
    crossovers = tuple(sorted(_crossovers(models), key=lambda each: each.episodes))
    if not episodes:
        powers = [math.floor(math.log10(each.episodes)) for each in crossovers] or [4]
        episodes = [10.0**power for power in range(max(0, min(powers) - 2), max(powers) + 4)]
    bounds = [
        BoundsAt(episodes=k, regret_bounds=tuple(each.regret_bound(k, horizon) for each in models)) for k in episodes
    ]
    return RegretBounds(horizon=horizon, approximators=models, bounds=tuple(bounds), crossovers=crossovers)


def _crossovers(models: Sequence[Approximator]) -> Iterator[Crossover]:
    """Yield the crossovers from K = 1 on. Two bounds meet where sqrt(K) = dimension gap / slope gap."""
    for small, large in combinations(sorted(range(len(models)), key=lambda index: models[index].dimension), 2):
        slopes = models[small].slope, models[large].slope
        if slopes[0] > slopes[1] and not math.isclose(*slopes, rel_tol=1e-12):
            root = (models[large].dimension - models[small].dimension) / (slopes[0] - slopes[1])
            if 1 <= root <= math.sqrt(MOST_EPISODES):
                yield Crossover(episodes=root**2, lower_before=small, lower_after=large)


def construction(dimension: float, epsilon: float, *, horizon: int = 1) -> Construction:
    """Build the two approximators of Theorem 3.2, of which the smaller, coarser one is better only with little data.

    Args:
        dimension: The larger approximator's dimension, `d_alpha`. At least 2.
        epsilon: How much smaller and coarser the other is: its dimension is `d_alpha ** (1 - epsilon / 2)`. From 1e-6
            to 2.
        horizon: The number of steps in an episode, which scales both bounds alike.

    Returns:
        The two approximators, the theorem's low and high episode counts, and the bounds there and at the crossover.

    Raises:
        InputError: If a number is out of range. The message gives the range.
    """
    _require(("dimension", dimension, 2, LARGEST), ("epsilon", epsilon, 1e-6, 2))  # Past 2, d_beta is below 1.
    smaller = dimension ** (1 - epsilon / 2)
    alpha = dimension, dimension ** -(0.5 + 2 * epsilon)
    beta = smaller, dimension**-epsilon / math.sqrt(smaller)
    low, high = dimension ** (2 + epsilon), dimension ** (2 + 4 * epsilon)
    crossings = [each.episodes for each in regret([alpha, beta], horizon=horizon).crossovers]
    bounds = regret([alpha, beta], horizon=horizon, episodes=[low, *crossings, high])
    return Construction(**dict(bounds), epsilon=epsilon, episodes_low=low, episodes_high=high)


def counterexample(epsilon: float) -> Counterexample:
    """Build the example of Proposition 4.1, in which a small error in a return distribution picks the wrong action.

    Returns are -1 or 1, and the two actions' values differ by `epsilon`. The learnt distribution moves `epsilon` of the
    better action's mass from 1 to -1, which reverses their order.

    Args:
        epsilon: The gap between the two actions' values, which is also the error in total variation. From 1e-9 to 1.

    Returns:
        The true return distribution of each action, the learnt one, and its distance from the truth.

    Raises:
        InputError: If `epsilon` is out of range.
    """
    _require(("epsilon", epsilon, 1e-9, 1))
    support = (-1.0, 1.0)

    def returns(chance_of_one: float) -> Returns:
        probabilities = 1 - chance_of_one, chance_of_one
        return Returns(
            probabilities=probabilities, mean=sum(p * x for p, x in zip(probabilities, support, strict=True))
        )

    better, learnt = returns((1 + epsilon) / 2), returns((1 - epsilon) / 2)
    distance = sum(abs(p - q) for p, q in zip(better.probabilities, learnt.probabilities, strict=True)) / 2
    return Counterexample(
        epsilon=epsilon,
        support=support,
        better_action=better,
        worse_action=returns(0.5),
        learnt=learnt,
        total_variation=distance,
    )


def samples(epsilon: float, *, atoms: int = 51, quantiles: int = 200) -> SampleBounds:
    """Compute section 4's bounds on the samples needed to learn a return distribution.

    A fixed support of k atoms needs `k / epsilon**2` samples. For a learnt support of N quantiles, Proposition 4.2
    gives the lower bound `M / epsilon**2`, for the largest M with `N > M >= 2` and `epsilon > M / (4 N)`.

    Args:
        epsilon: The error allowed, in total variation. From 1e-9 to 1.
        atoms: The size k of the fixed support, as in C51. At least 2.
        quantiles: The size N of the learnt support, as in QR-DQN. At least 1.

    Returns:
        Both bounds. The lower bound is None if no such M exists.

    Raises:
        InputError: If a number is out of range. The message gives the range.
    """
    _require(("epsilon", epsilon, 1e-9, 1), ("atoms", atoms, 2, LARGEST), ("quantiles", quantiles, 1, LARGEST))
    exact = Fraction(str(epsilon))  # The inequality is strict, and 0.1 as a float is above a tenth.
    largest = min(quantiles, math.ceil(4 * quantiles * exact)) - 1
    return SampleBounds(
        epsilon=epsilon,
        atoms=atoms,
        fixed_support_bound=float(atoms / exact**2),
        quantiles=quantiles,
        largest_m=largest if largest >= 2 else None,
        unknown_support_lower_bound=float(largest / exact**2) if largest >= 2 else None,
    )


def _require(*ranges: tuple[str, float, float, float]) -> None:
    """Raise `InputError` for each value out of range. Each argument is (name, value, least, most)."""
    if wrong := [
        Problem(name, f"found {value}.", f"use {least:g} to {most:g}.")
        for name, value, least, most in ranges
        if not least <= value <= most
    ]:
        raise InputError(*wrong)
