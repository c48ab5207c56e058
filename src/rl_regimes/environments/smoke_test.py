"""Checks that a Gymnasium id can be used, before anything is trained on it."""

import time
from collections.abc import Iterator
from itertools import islice
from statistics import fmean, stdev

import numpy as np

from rl_regimes.environments.gymnasium_ids import GYMNASIUM, registrations
from rl_regimes.plugins import Conditions, Environment, Outcome
from rl_regimes.plugins.tracebacks import error_summary
from rl_regimes.utils.errors import InputError, Problem, close_matches, unknown_name
from rl_regimes.utils.text import count

TRIED_STEPS = 100
RANDOM_EPISODES = 1_000
RANDOM_SECONDS = 2


def check_playable(task: str, conditions: Conditions, where: str) -> None:
    """Raise `InputError` unless the task can be trained on, evaluated to the end of an episode, and replayed."""
    from rl_regimes.environments.spaces import UnfitError  # It imports Gymnasium.

    if task not in registrations():
        raise InputError(_unregistered(task, where))
    try:
        environment, actions = GYMNASIUM.make(task, conditions), GYMNASIUM.spec(task, conditions).actions
        first, second = (_trace(environment, actions) for _ in range(2))
    except UnfitError as error:
        fix = "choose a task with a few discrete actions and observations of one size, or register a wrapped one."
        raise InputError(Problem(where, f"{task} {error}.", fix)) from None
    except Exception as error:
        fix = "install what the environment needs, or correct that error in its code."
        raise InputError(Problem(where, f"{task} cannot be played: {error_summary(error)}.", fix)) from None
    if first != second:
        cause = f"{task} plays differently from the same seed and actions, so its episodes could not be replayed."
        raise InputError(Problem(where, cause, "make the environment draw only from self.np_random."))
    if not (registrations()[task].max_episode_steps or conditions.max_episode_frames):
        cause = f"{task} has no time limit, so an evaluation might never end."
        raise InputError(Problem(where, cause, "set max_episode_frames in the regime's conditions."))


def _unregistered(task: str, where: str) -> Problem:
    module, _, name = task.rpartition(":")
    if module:
        cause = f"{task!r} names a module, but for safety a task's id never causes an import."
        fix = f"write {name!r}, and call rl_regimes.register({module!r}) first."
        return Problem(where, cause, fix, cli_fix=f"write {name!r}, and add --plugin {module} to the command.")
    unknown = unknown_name(where, "Gymnasium id", task, registrations())
    # With no close match, `unknown.fix` lists Gymnasium's other ids, which would not help.
    opening = f"{unknown.fix} If" if close_matches(task, registrations()) else "if"
    return Problem(
        where,
        unknown.cause,
        fix=f"{opening} a package or a file registers it, pass that to rl_regimes.register first.",
        cli_fix=f"{opening} a package or a file registers it, name that with --plugin.",
    )


def _trace(environment: Environment, actions: int) -> list[object]:
    start = environment.reset(0).tobytes()
    steps = islice(_random_play(environment, actions, np.random.default_rng(0)), TRIED_STEPS)
    return [start, *((outcome.observation.tobytes(), repr(outcome[1:])) for outcome in steps)]


def _random_play(environment: Environment, actions: int, generator: np.random.Generator) -> Iterator[Outcome]:
    """Yield the outcomes of random actions, until the current episode ends."""
    while True:
        environment.send(int(generator.integers(actions)))
        yield (outcome := environment.receive())
        if outcome.terminated or outcome.truncated:
            return


def reference_score_hint(task: str, conditions: Conditions) -> str:
    """Describe the score of random play and Gymnasium's threshold, to help a user who must state reference scores."""
    environment, actions = GYMNASIUM.make(task, conditions), GYMNASIUM.spec(task, conditions).actions
    generator, scores, deadline = np.random.default_rng(0), list[float](), time.monotonic() + RANDOM_SECONDS
    while len(scores) < 2 or (len(scores) < RANDOM_EPISODES and time.monotonic() < deadline):
        environment.reset(len(scores))
        scores.append(sum(outcome.reward for outcome in _random_play(environment, actions, generator)))
    error, threshold = stdev(scores) / len(scores) ** 0.5, registrations()[task].reward_threshold
    found = f"Random play earned {fmean(scores):.4g} ± {error:.2g} over {count(len(scores), 'episode')}"
    return f"{found}." if threshold is None else f"{found}, and Gymnasium's reward_threshold is {threshold:g}."
