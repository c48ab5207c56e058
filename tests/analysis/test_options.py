"""`leaderboard`, `site`, the analyses and their commands share one set of options and defaults."""

import inspect

import pytest

import rl_regimes
from rl_regimes import analyze
from rl_regimes.api.selection import DEFAULTS


def test_the_keywords_of_leaderboard_are_the_options_with_their_defaults():
    _, *keywords = inspect.signature(rl_regimes.leaderboard).parameters.values()
    assert [(each.name, each.default) for each in keywords] == list(DEFAULTS.items())
    assert list(DEFAULTS) == list(analyze.Options.__annotations__)
    assert (DEFAULTS["metric"], DEFAULTS["seed"], DEFAULTS["resamples"]) == ("median", 0, 2_000)


@pytest.mark.parametrize(
    ("words", "function"), [("leaderboard", rl_regimes.leaderboard), ("analyze capacity", analyze.capacity)]
)
def test_a_command_has_the_defaults_of_its_function(regimes, words, function):
    printed = regimes(*words.split(), "yarats2021", "--format", "json").stdout
    assert printed.strip() == function("yarats2021").model_dump_json(indent=2)


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match="unexpected keyword argument 'task'"):
        analyze.ranks("yarats2021", task="pong")
    with pytest.raises(TypeError, match="unexpected keyword argument 'task'"):
        rl_regimes.site("yarats2021", out=tmp_path, task="pong")


def test_python_callers_are_told_of_keywords_and_the_command_of_flags():
    with pytest.raises(rl_regimes.InputError, match="set `algorithm` to") as raised:
        analyze.gain("yarats2021")
    assert ("--" in str(raised.value), "add --algorithm with" in raised.value.for_command_line()) == (False, True)
