"""Registers `drq`. JAX is imported only to train it."""

from rl_regimes.plugins import AgentFactory, Algorithm, hookimpl


def _load() -> AgentFactory:
    from rl_regimes_drq.method import FACTORY

    return FACTORY


@hookimpl
def regimes_algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            "drq",
            "Dueling with image augmentation (Yarats et al. 2021)",
            load=_load,
            builds_on="dueling",
            pads_actions=True,
        )
    ]
