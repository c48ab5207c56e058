"""What an author's agent, settings and lineage may look like, and how they may change between runs."""

import math
import os
import subprocess
import sys
import tomllib
from types import ModuleType
from typing import Any

import pytest
import toys
from pydantic import BaseModel, ConfigDict, Field

import rl_regimes
from rl_regimes import InputError
from rl_regimes.plugins import Algorithm, Observing, Reporting, Resumable, Separable, origins
from rl_regimes.protocol.fix_commands import reproducing_command

SCRIPT = """
import enum, functools, numpy as np
from dataclasses import dataclass
from pydantic import BaseModel, Field, field_validator
from rl_regimes.plugins import Algorithm

defaults = {"rate": 101, "names": {"a", "b", "c"}, "clip": None, "weights": np.array([102]), "other": object()}
defaults["itself"] = defaults
results = {"unrelated": 900}
class Mode(enum.Enum):
    ONE = 103
@dataclass
class Config:
    depth: int
config = Config(104)
class Inner(BaseModel):
    width: int = Field(105, gt=0)
class Settings(BaseModel):
    inner: Inner = Inner()
    check = field_validator("inner")(lambda value: value)
def factory(scale):
    class Factory:
        SIGN = 106
        def agent(self, *, shift=107):
            return lambda: (defaults, config, scale, Mode, Settings, self.results, self.kind in {"x", "y", "z"})
    return Factory
MINE = Algorithm("mine", "", functools.partial(factory(108), 109))
"""


def digest(text):
    exec(text, vars(cell := ModuleType("cell")))
    return origins.in_memory("cell")(cell.MINE).version


def test_a_digest_follows_each_value_that_the_code_holds_and_no_other():
    edited = {digest(SCRIPT.replace(str(number), "1")) for number in range(101, 110)}
    assert len(edited | {digest(SCRIPT)}) == 10
    assert digest(SCRIPT.replace("900", "1")) == digest(SCRIPT)


def test_a_digest_is_the_same_in_every_process():
    text = f"{SCRIPT}\nfrom rl_regimes.plugins.origins import in_memory\nprint(in_memory('x')(MINE).version)"
    first, second = (
        subprocess.check_output([sys.executable, "-c", text], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert (first, len(first.strip())) == (second, 12)


@pytest.mark.parametrize(
    ("protocol", "names"),
    [
        (Reporting, ["metrics"]),
        (Resumable, ["save", "restore"]),
        (Separable, ["lone_policy"]),
        (Observing, ["observation"]),
    ],
)
def test_data_is_not_taken_for_an_optional_method(protocol, names):
    agent = type("Agent", (), dict.fromkeys(names, lambda self: None))()
    assert isinstance(agent, protocol)
    setattr(agent, names[0], {})
    assert not isinstance(agent, protocol)
    assert not isinstance(object(), protocol)


@pytest.fixture
def train(registry, tmp_path):
    registry.register(toys, "toys")

    def train(defaults=None, builds_on="dqn", **changes):
        class Factory(toys.ConstantFactory):
            def settings(self, regime):
                return defaults or toys.ToySettings()

        mine = Algorithm("mine", "", Factory, builds_on)
        given = {"regimes": "toy-low", "tasks": "short", "seeds": 1, "jobs": 1, "progress": False}
        return rl_regimes.run(algorithms=mine, out=tmp_path / "out", **given | changes)

    return train


@pytest.mark.parametrize("by_alias", [False, True])
def test_a_setting_with_an_alias_keeps_its_default_and_can_be_set(train, by_alias):
    class Aliased(BaseModel):
        model_config = ConfigDict(serialize_by_alias=by_alias)
        action: int = Field(1, alias="move")
        lam: float = Field(0.9, alias="lambda")
        fault: str = "none"

    (result,) = train(Aliased(**{"lambda": 0.5}), settings={"action": 3}).results
    assert (result.score, result.run.settings) == (12, {"action": 3, "lam": 0.5, "fault": "none"})


@pytest.mark.parametrize(
    ("defaults", "changes"), [({"clip": math.inf}, {}), ({"more": {"a": [math.nan]}}, {}), ({}, {"clip": -math.inf})]
)
def test_a_setting_that_is_not_finite_is_refused_by_name(train, tmp_path, defaults, changes):
    class Clipped(toys.ToySettings):
        clip: float = 1
        more: Any = None

    with pytest.raises(InputError, match=rf"setting mine\.{next(iter(defaults | changes))}.*finite"):
        train(Clipped(**defaults), settings=changes)
    assert not (tmp_path / "out").exists()


def test_a_changed_parent_is_written_until_there_are_runs_and_a_study_has_the_last_word(train, tmp_path, capsys):
    def parent():
        return tomllib.loads((tmp_path / "out/submission.toml").read_text())["algorithms"]["mine"]["builds_on"]

    with pytest.raises(rl_regimes.RunFailedError):
        train(settings={"fault": "raises"})
    train(builds_on="c51")
    train(builds_on="C51")
    train(builds_on="iqn", progress=True)
    assert "builds on iqn in its code, and on c51 in" in capsys.readouterr().err
    assert parent() == "c51"
    (study := tmp_path / "study.toml").write_text('protocol = "1.0"\n[about.mine]\nbuilds_on = "dueling"')
    train(builds_on="iqn", study=study)
    assert parent() == "dueling"


def test_runs_of_edited_code_are_noted_on_the_board_and_no_command_trains_a_scripts(train, registry):
    def notes(submission):
        return [note for note in rl_regimes.leaderboard(submission).boards[0].notes if "different code" in note]

    assert not notes(train(seeds=2))
    submission = train(toys.ToySettings(), seeds=3)
    (note,) = notes(submission)
    assert ("2 runs from passed in" in note, "1 run from passed in" in note) == (True, True)
    assert reproducing_command("mine", submission.benchmarks["toy-low"], registry) is None
