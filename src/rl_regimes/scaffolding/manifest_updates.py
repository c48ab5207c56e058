"""Brings a starter manifest up to date after an import, without losing a comment that its owner wrote."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from rl_regimes.scaffolding.manifest import extended_manifest, suite_section
from rl_regimes.schemas.submission import Submission

# Strings are matched too, so that a # inside one does not start a comment.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#[^\r\n]*)''', re.DOTALL
)


def same_values(text: str, other: str) -> bool:
    """Return whether two manifests state the same things, whatever their comments and layout."""
    return tomllib.loads(text) == tomllib.loads(other)


def updated_manifest(text: str, old_starter: str, new_starter: str, before: Submission, after: Submission) -> str:
    """Return a manifest with the values of `new_starter` and the comments that were added to `text`.

    Args:
        text: The manifest in the folder, which has the same values as `old_starter`.
        old_starter: The starter manifest for the folder's tables before the import.
        new_starter: The starter manifest for those tables and the imported one.
        before: The results that `old_starter` describes.
        after: The results that `new_starter` describes.
    """
    own_comments = _comments(text) - _comments(old_starter)
    if not own_comments:
        return new_starter
    updated = new_starter
    with suppress(TOMLKitError, KeyError, tomllib.TOMLDecodeError):  # An inline table cannot be given a new section.
        edited = _edited_in_place(text, tomllib.loads(new_starter), before, after)
        if same_values(edited, new_starter):
            updated = edited
    if displaced := own_comments - _comments(updated):
        heading = "# These comments were beside lines that `regimes import` replaced:"
        return "\n".join([updated, heading, *displaced.elements(), ""])
    return updated


def _edited_in_place(text: str, wanted: Mapping[str, Any], before: Submission, after: Submission) -> str:
    document: Any = tomlkit.parse(extended_manifest(text, before, after, wanted["scores"][-1]))
    for name, regime in wanted.get("regimes", {}).items():
        if document["regimes"][name]["suite"] != regime["suite"]:
            document["regimes"][name]["suite"] = regime["suite"]
    old_suites, new_suites = list(document.get("suites", {})), wanted.get("suites", {})
    for name in old_suites:
        if name not in new_suites:
            del document["suites"][name]
            continue
        tasks = document["suites"][name]["tasks"]
        if not _comments(tasks.as_string()):
            document["suites"][name]["tasks"] = new_suites[name]["tasks"]
            continue
        for index, task in enumerate(new_suites[name]["tasks"]):
            if task not in tasks:
                tasks.insert(index, task)
    lines = [document.as_string().removesuffix("\n")]
    for runs in after.benchmarks.values():
        if runs.custom_suite and runs.suite.name not in old_suites:
            lines += ["", *suite_section(runs.suite)]
    return "\n".join([*lines, ""])


def _comments(text: str) -> Counter[str]:
    return Counter(comment.rstrip() for comment in _STRING_OR_COMMENT.findall(text) if comment)
