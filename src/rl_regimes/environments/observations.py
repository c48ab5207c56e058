"""Wraps a family so that its tasks give another observation format. Episodes are unchanged, so replays ignore it."""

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
    """The format in words, or None for the usual one. Runs store and compare this text, so its wording is fixed."""


def formatted(family: Family, asked: ObservationFormat | None, where: str) -> Formatted:
    if asked is None:
        return Formatted(family, None)
    if not isinstance(asked, ObservationFormat):
        cause = f"found {asked!r:.60}, which is not an observation format."
        raise InputError(Problem(where, cause, "give an rl_regimes.plugins.ObservationFormat."))
    if family.screens:
        return _with_screens(family, family.screens, asked)
    if impossible := [name for name in asked.stated() if name != "stack"]:
        cause = f"{family.name} tasks have no screen, so {listing(impossible)} cannot be chosen."
        raise InputError(Problem(where, cause, f"remove {listing(impossible)} from the format: only stack applies."))
    return _stacked(family, asked.stack) if asked.stack else Formatted(family, None)


def _with_screens(family: Family, screens: Screens, asked: ObservationFormat) -> Formatted:
    complete = replace(screens.usual, **asked.stated())
    if complete == screens.usual:
        return Formatted(family, None)
    assert isinstance(complete.size, tuple)
    assert complete.stack
    channels = complete.stack * (3 if complete.colour else 1)
    shape = (*complete.size, channels) if complete.channels == "last" else (channels, *complete.size)

    def spec(task: str, conditions: Conditions) -> TaskSpec:
        stacked = complete.channels == "first" and not complete.colour
        return replace(family.spec(task, conditions), observation_shape=shape, stacked=stacked)

    def make(task: str, conditions: Conditions) -> Environment:
        return screens.make(task, conditions, complete)

    picture = f"{complete.size[0]}x{complete.size[1]} {'colour' if complete.colour else 'grey'}"
    description = f"{picture}, {count(complete.stack, 'frame')}, channels {complete.channels}"
    return Formatted(replace(family, spec=spec, make=make), description)


def _stacked(family: Family, depth: int) -> Formatted:
    def spec(task: str, conditions: Conditions) -> TaskSpec:
        usual = family.spec(task, conditions)
        return replace(usual, observation_shape=(depth, *usual.observation_shape), stacked=True)

    def make(task: str, conditions: Conditions) -> Environment:
        return _Stack(family.make(task, conditions), depth)

    return Formatted(replace(family, spec=spec, make=make), f"a stack of {count(depth, 'observation')}")


class _Stack:
    """An environment that stacks the latest observations, oldest first, with zeros before an episode's start."""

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
