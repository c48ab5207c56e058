"""Every released name, keyword, flag and JSON key is still there, and every public name is documented."""

import inspect
import re
from pathlib import Path

import pytest
from public_surface import is_ours, own_members, promises, public_names

RELEASES = sorted((Path(__file__).parent / "stored").glob("public-*.txt"))
# The names of these private classes are in no file. Their keys are.
RENAMED_CLASSES = {"key Roster.": "key CohortIndex.", "key Trail.": "key ActionLog."}
DOCUMENTED = [(name, thing) for name, thing in public_names() if is_ours(thing)]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_was_released_has_gone(release):
    text = release.read_text()
    for old, new in RENAMED_CLASSES.items():
        text = text.replace(old, new)
    released = set(text.splitlines())
    assert {"rl_regimes.run takes seeds", "regimes run --dry-run", "key Report.verdict"} <= released
    assert sorted(released - set(promises())) == []


def undocumented(function):
    """What the docstring leaves out of the function's arguments and its result."""
    text, signature = inspect.getdoc(function) or "", inspect.signature(function)
    names = [name for name in signature.parameters if name not in ("self", "cls")]
    missing = [name for name in names if not re.search(rf"^ +\*{{0,2}}{name}: \S", text, re.MULTILINE)]
    if signature.return_annotation not in (None, "None") and not re.search("^(Returns|Yields):$", text, re.MULTILINE):
        missing.append("Returns")
    return missing


@pytest.mark.parametrize(("name", "thing"), DOCUMENTED, ids=[name for name, _ in DOCUMENTED])
def test_a_public_name_has_a_docstring_with_its_arguments_and_result(name, thing):
    # A dataclass or a named tuple with no docstring is given its signature as one.
    assert thing.__doc__
    assert not thing.__doc__.startswith(f"{thing.__name__}(")
    if inspect.isfunction(thing):
        assert undocumented(thing) == []
    else:
        methods = {
            member for member, value in own_members(thing) if inspect.isfunction(value) and value.__name__ == member
        }
        assert [member for member in methods if not inspect.getdoc(getattr(thing, member))] == []


def test_a_missing_argument_is_noticed():
    def function(first, second) -> int:
        """Do something.

        Args:
            first: One argument.
        """

    assert undocumented(function) == ["second", "Returns"]
