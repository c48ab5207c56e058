"""A family's tasks as seen in another observation format. They play as before, so a replay needs no format."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_regimes.plugins import Conditions, Environment, Family, ObservationFormat, Outcome, Screens, TaskSpec
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import count, listing


class Formatted(NamedTuple):
    family: Family
    description: str | None
    """None for the family's usual format."""


def formatted(family: Family, asked: ObservationFormat | None, where: str) -> Formatted:
    if asked is None:
        return Formatted(family, None)
    if not isinstance(asked, ObservationFormat):
        raise InputError(Problem(where, f"found {asked!r:.60}.", "give an rl_regimes.plugins.ObservationFormat."))
    if family.screens:
        return _redrawn(family, family.screens, asked)
    if impossible := [name for name in asked.stated() if name != "stack"]:
        cause = f"{family.name} tasks have no screen, so {listing(impossible)} cannot be chosen."
        raise InputError(Problem(where, cause, "ask for a stack alone, or for no format."))
    return _stacked(family, asked.stack) if asked.stack else Formatted(family, None)


def _redrawn(family: Family, screens: Screens, asked: ObservationFormat) -> Formatted:
    whole = replace(screens.usual, **asked.stated())
    if whole == screens.usual:
        return Formatted(family, None)
    assert isinstance(whole.size, tuple)
    assert whole.stack
    channels = whole.stack * (3 if whole.colour else 1)
    shape = (*whole.size, channels) if whole.channels == "last" else (channels, *whole.size)

    def spec(task: str, conditions: Conditions) -> TaskSpec:
        stacked = whole.channels == "first" and not whole.colour
        return replace(family.spec(task, conditions), observation_shape=shape, stacked=stacked)

    def make(task: str, conditions: Conditions) -> Environment:
        return screens.make(task, conditions, whole)

    picture = f"{whole.size[0]}x{whole.size[1]} {'colour' if whole.colour else 'grey'}"
    description = f"{picture}, {count(whole.stack, 'frame')}, channels {whole.channels}"
    return Formatted(replace(family, spec=spec, make=make), description)


def _stacked(family: Family, depth: int) -> Formatted:
    def spec(task: str, conditions: Conditions) -> TaskSpec:
        usual = family.spec(task, conditions)
        return replace(usual, observation_shape=(depth, *usual.observation_shape), stacked=True)

    def make(task: str, conditions: Conditions) -> Environment:
        return _Stack(family.make(task, conditions), depth)

    return Formatted(replace(family, spec=spec, make=make), f"a stack of {count(depth, 'observation')}")


class _Stack:
    """The latest observations, oldest first, with zeros before an episode's start."""

    def __init__(self, environment: Environment, depth: int) -> None:
        self._environment, self._depth = environment, depth

    def reset(self, seed: int | None) -> NDArray[Any]:
        first = self._environment.reset(seed)
        self._latest = np.zeros((self._depth, *first.shape), first.dtype)
        return self._push(first)

    def send(self, action: int) -> None:
        self._environment.send(action)

    def receive(self) -> Outcome:
        outcome = self._environment.receive()
        return outcome._replace(observation=self._push(outcome.observation))

    def _push(self, observation: NDArray[Any]) -> NDArray[Any]:
        self._latest = np.concatenate([self._latest[1:], observation[None]])
        return self._latest
