"""Edits that each break a compliant submission in one way, with the rule that must catch it."""

import pytest
from builders import declared, raw

CASES = []


def breaks(rule, status="fail", *, base=declared, says="", also=()):
    """Registers an edit that `rule` must catch. No other MUST rule may object but those in `also`."""

    def register(edit):
        CASES.append(pytest.param(rule, status, base, says, also, edit, id=edit.__name__))

    return register


def claim(draft):
    return draft.manifest["claims"][0]


def rescore(draft, level, **match):
    for row in draft.find(**match):
        row["score"] = raw(row["task"], level)


def add_rival(draft, **entry):
    draft.rows += [row | {"algorithm": "rival"} for row in draft.find(algorithm="dqn")]
    draft.manifest["algorithms"]["rival"] = {"capacity": draft.manifest["algorithms"]["mine"]["capacity"], **entry}


def rename_high(draft, **definition):
    draft.manifest["claims"] = []
    section = draft.manifest["regimes"].pop("control-high")
    draft.manifest["regimes"]["own"] = section | {"family": "control", "suite": "control-2", **definition}
    for row in draft.find(regime="control-high"):
        row["regime"] = "own"


def own_suite(draft, tasks, **entry):
    draft.manifest["suites"] = {"own": {"tasks": tasks, **entry}}
    for section in draft.manifest["regimes"].values():
        section["suite"] = "own"
