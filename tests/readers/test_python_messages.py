"""A caller of `rl_regimes.load` is told of keywords, and a user of the command is told of flags."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import table

import rl_regimes
from rl_regimes import InputError

FLAG = re.compile(r"(?<![\w-])--[a-z]")
SOURCE = Path(rl_regimes.__file__).parent
NOT_ONLY_FOR_IMPORT = [
    SOURCE / "api/loading.py",
    *(path for path in (SOURCE / "readers").rglob("*.py") if path.parent.name not in ("formats", "importing")),
]
FRAME = pd.DataFrame({"algorithm": ["a"], "game": ["alien"], "score": [900]})
RAW = {"normalised": False}


def refusal(source, **options):
    with pytest.raises(InputError) as raised:
        rl_regimes.load(source, **options)
    assert not FLAG.search(str(raised.value))
    return raised.value


@pytest.mark.parametrize(
    ("source", "options", "keyword", "flag"),
    [
        ({"a": np.ones((3, 1))}, {"tasks": ["pong"]}, "pass normalised=False", "add --raw"),
        ({"a": np.ones((3, 1))}, RAW, "pass tasks=[", "add --task"),
        ({"a": np.ones((2, 2))}, {"tasks": ["pong", "boxing"], **RAW}, 'rows="runs"', "--rows runs"),
        ({"a": np.ones((1, 3))}, {"tasks": ["pong"], **RAW}, 'rows="tasks"', "--rows tasks"),
        ({"a": np.ones((3, 1))}, {"tasks": ["pong"], "rows": "tasks", **RAW}, 'rows="runs"', "--rows runs"),
        ({"a": {"pong": [1]}}, {"tasks": ["alien"]}, "remove `tasks`", "the flag that gives the task"),
        (FRAME, {"normalised": "human-random"}, "percent=True", "--percent"),
        (FRAME, {"percent": False}, "remove `percent`", "--no-percent"),
        (FRAME.assign(score=0.4), {"normalised": "human"}, "normalised: unknown", "normalised: unknown"),
        (FRAME.rename(columns={"score": "raw_score"}), {"normalised": "human-random"}, "`normalised`", "--normalised"),
        (FRAME.assign(score=0.4), {}, 'normalised="human-random"', "--normalised TABLE"),
        (FRAME.assign(score="40%"), {}, "plain number", "--percent"),
        (FRAME.drop(columns="score"), {}, "name the columns", "--column"),
    ],
)
def test_a_fix_for_data_in_memory_names_the_callers_own_argument(source, options, keyword, flag):
    error = refusal(source, **options)
    assert keyword in str(error)
    assert flag in error.for_command_line()


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("", "--column"),
        ("algorithm;game;score\na;alien;1.234", "--decimal"),
        ("Game,DQN\nPong,70%", "--percent"),
        ("Game,DQN\nAlien,0.4", "--raw"),
        ("game,seed 1,seed 2\npong,5,7", "--algorithm"),
        ("Step,a,a__MIN,a__MAX\n1,2,2,2", "--column"),
    ],
)
def test_a_fix_for_a_file_names_a_flag_only_on_the_command_line(tmp_path, text, flag):
    assert flag in refusal(table(tmp_path, text)).for_command_line()


@pytest.mark.parametrize(
    ("source", "options", "kind"),
    [
        ("yarats2021", {"tasks": ["pong"], "rows": "runs"}, "a path"),
        ("yarats2021", {"normalised": False, "percent": False}, "a path"),
        (FRAME, {"rows": "runs"}, "a DataFrame"),
    ],
)
def test_each_argument_that_does_not_apply_is_named(source, options, kind):
    problems = refusal(source, **options).problems
    assert [problem.where for problem in problems] == list(options)
    assert all(problem.cause.endswith(f"but the source is {kind}.") for problem in problems)


def strings_for_python_callers(node):
    """Yield the strings under `node`, except docstrings, each `cli_fix`, and the notes that only `import` prints."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Assign(targets=[ast.Name(id=name)]) if name.lower().endswith("cli_fix"):
            pass
        case ast.keyword(arg="cli_fix") | ast.AugAssign(target=ast.Name(id="notes")):
            pass
        case ast.Call(func=ast.Name(id="Problem"), args=[where, cause, fix, _]):
            for argument in (where, cause, fix):
                yield from strings_for_python_callers(argument)
        case ast.Constant(value=str(text)):
            yield text
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings_for_python_callers(child)


def test_the_modules_behind_load_name_flags_only_in_a_cli_fix():
    texts = [
        text for path in NOT_ONLY_FOR_IMPORT for text in strings_for_python_callers(ast.parse(path.read_text("utf-8")))
    ]
    assert "a matrix does not name its tasks." in texts
    assert list(filter(FLAG.search, texts)) == []
