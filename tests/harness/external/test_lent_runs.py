"""Runs from a loop of one's own in a folder, beside each other and beside the harness's."""

import json
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import toys
from loans import CAPACITY, TOY, always, complete, contents, curve, handing, play, stored
from pydantic import BaseModel

import rl_regimes
from rl_regimes import InputError, RunFailedError
from rl_regimes.plugins import Algorithm, BudgetSpent, ObservationFormat, OwnLoop
from rl_regimes.protocol.fix_commands import reproducing_command


@pytest.fixture
def lend(registry, tmp_path):
    registry.register(toys, "toys")
    return lambda name="mine", **changes: rl_regimes.lend(name, **({"out": tmp_path} | TOY | changes))


def test_a_finished_run_is_kept_and_its_block_is_left(lend, tmp_path, capsys):
    complete(lend(), action=1)
    before = stored(tmp_path)
    with lend(progress=True) as loan:
        with suppress(BudgetSpent, Exception):
            play(loan.env)
        pytest.fail("this could save an untrained model over the trained one")
    assert (loan.final_score, stored(tmp_path)) == (4, before)
    assert "is already finished" in capsys.readouterr().err


class Settings(BaseModel):
    action: int = 1
    depth: int | None = None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": Settings(action=2)}, "for mine, action is 1 in this folder, and is now 2"),
        ({"settings": {"action": 1, "new": 5}}, "for mine, new is None in this folder, and is now 5"),
        ({"settings": {}}, "for mine, action is 1 in this folder, and is now None"),
        ({"observation": ObservationFormat(stack=2)}, "the usual one in this folder, and is now a stack of 2"),
        ({"conditions": {"eval_epsilon": 0.5}}, "eval_epsilon is 0.0 in this folder, and is now 0.5"),
        ({"observation": ObservationFormat(size=64)}, "toy tasks have no screen, so size cannot be chosen"),
        ({"observation": "64x64"}, "give an rl_regimes.plugins.ObservationFormat"),
        ({"settings": {"action": object()}}, "lend: settings: the settings cannot be recorded"),
        ({"settings": {"action": float("inf")}}, "lend: settings"),
        ({"name": "DDQN"}, "lend: algorithm: the algorithm 'DDQN' is taken"),
        ({"seed": -1}, "lend: seed: found -1"),
        ({"builds_on": " "}, "lend: builds_on"),
        ({"task": "shrot"}, "did you mean short"),
        ({"regime": "toy-lo"}, "did you mean toy-low"),
        ({"steps": 0}, "steps: found 0"),
    ],
)
def test_a_wrong_argument_is_refused_before_the_block_and_leaves_no_trace(lend, tmp_path, changes, message):
    complete(lend(settings=Settings()))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message), lend(**({"seed": 1, "settings": Settings()} | changes)):
        pytest.fail("the block began")
    assert contents(tmp_path) == before


def test_loans_under_way_bind_each_other_and_share_a_suite(lend, tmp_path):
    with lend(settings=Settings()) as first:
        with pytest.raises(InputError, match="already being trained"):
            complete(lend(settings=Settings()))
        with pytest.raises(InputError, match="action is 1 in this folder, and is now 2"):
            complete(lend(seed=1, settings=Settings(action=2)))
        complete(lend(task="uneven", settings=Settings()))
        first.settings.action = 3
        handing(always(1))(first)
    assert rl_regimes.load(tmp_path).benchmarks["toy-low"].suite.tasks == ("short", "uneven")
    assert [run["settings"]["action"] for run in stored(tmp_path)] == [1, 1]


def test_tasks_that_add_up_to_a_plugins_suite_take_its_name(lend, tmp_path):
    for task in ("short", "uneven"):
        complete(lend(task=task))
    assert tomllib.loads((tmp_path / "submission.toml").read_text())["regimes"]["toy-low"]["suite"] == "corridors"


def test_it_shares_a_folder_with_the_harness_in_either_order(lend, tmp_path):
    complete(lend("before"), action=2)
    rl_regimes.run(out=tmp_path, algorithms="steady", regimes="toy-low", seeds=1, jobs=1, progress=False)
    complete(lend("after", builds_on="steady"), action=3)
    submission = rl_regimes.load(tmp_path)
    scores = {each.algorithm: each.score for each in submission.results if each.task == "short"}
    assert scores == {"before": 8, "steady": 4, "after": 12}
    parents = {name: entry.builds_on for name, entry in submission.manifest.algorithms.items()}
    assert parents == {"before": "dqn", "steady": "dqn", "after": "steady"}
    assert submission.benchmarks["toy-low"].suite.tasks == ("short", "uneven")


STUDY = """protocol = "1.0"
algorithms = ["core"]
settings = { "c51.atoms" = 21, action = 1 }
[regimes.cliff]
family = "gymnasium"
budget_steps = 10
suite = "walks"
conditions = { eval_episodes = 2, max_episode_frames = 3 }
[suites.walks]
tasks = ["CliffWalking-v1"]
reference_scores = { "CliffWalking-v1" = { random = -100, reference = -3 } }
"""


def test_a_study_file_gives_its_own_regime_and_tasks(lend, tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY)
    cliff = {"study": study, "regime": "cliff", "task": "CliffWalking-v1"}
    with pytest.raises(InputError, match="action is 1 in the study, and 2 here"):
        lend(**cliff, settings=Settings(action=2))
    with pytest.raises(InputError, match="unknown task in this study 'Taxi'"):
        lend(**cliff | {"task": "Taxi"})
    complete(lend(**cliff, settings=Settings()), action=1)  # Three steps off the cliff, at -100 each.
    assert curve(stored(tmp_path)[0]) == {step: [-300] * 2 for step in (2, 4, 6, 8, 10)}
    assert rl_regimes.load(tmp_path).benchmarks["cliff"].suite.name == "walks"


def plugins():
    """Made here, so that they reach a worker by value as a notebook's would."""
    capacity = CAPACITY

    class Choices(BaseModel):
        action: int
        depth: int = 2

    class Loop(OwnLoop):
        def settings(self, regime):
            return Choices(action=regime.curve_episodes)

        def observation(self, regime, settings):
            return ObservationFormat(stack=settings.depth)

        def train(self, loan):
            loan.hand_over(lambda seen: np.full(len(seen), seen.shape[1] - loan.settings.action), capacity)
            loan.env.reset()
            while True:
                if any(loan.env.step(0)[2:4]):
                    loan.env.reset()

    class Lazy(OwnLoop):
        def train(self, loan):
            loan.env.reset()

    class Stacker(toys.ConstantFactory):
        def observation(self, regime, settings):
            return ObservationFormat(stack=2)

        def agent(self, training, seeds):
            assert training.task.observation_shape == (2, 1)
            agent = super().agent(training, seeds)
            agent.policy = lambda: lambda seen: seen[:, :, 0, 0].astype(int) % 4
            return agent

    return [Algorithm(each.__name__.lower(), "A toy", each, builds_on="dqn") for each in (Loop, Lazy, Stacker)]


def test_a_study_runs_loops_beside_agents_and_one_that_fails_stops_no_other(lend, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('protocol = "1.0"\nregimes = ["toy-low"]\ntasks = ["short"]\nseeds = 2\ncohort_size = 2')
    with pytest.raises(RunFailedError, match=r"lazy in toy-low .* the loop ended after 0 of its 25 steps"):
        rl_regimes.run(study, out=tmp_path, algorithms=plugins(), settings={"depth": 5}, jobs=2, progress=False)
    runs = {(run["algorithm"], run["seed"]): run for run in stored(tmp_path)}
    assert list(runs) == [("loop", 0), ("loop", 1), ("stacker", 0), ("stacker", 1)]
    assert len(stored(tmp_path, "failures")) == 2
    loop, stacker = runs["loop", 1], runs["stacker", 1]
    assert curve(loop) == {11: [12] * 2, 22: [12] * 2, 25: [12] * 12}  # Action 5 - 2, for 4 steps.
    assert (loop["settings"], loop["changed_settings"]) == ({"action": 2, "depth": 5}, ["depth"])
    assert (loop["observation"], loop["cohort_size"]) == ("a stack of 5 observations", 1)
    assert curve(stacker)[25] == [5] * 12  # The older frames are 0, 4, 3 and 2, and it plays them modulo 4.
    assert stacker["observation"] == "a stack of 2 observations"


def test_a_run_is_running_in_its_block_and_failed_if_its_process_is_killed(lend, tmp_path, regimes):
    def states():
        return [run["state"] for run in json.loads(regimes("status", tmp_path, "--format", "json").stdout)["runs"]]

    with lend() as loan:
        assert states() == ["running"]
        loan.hand_over(always(1), CAPACITY)
        play(loan.env)
    assert not [*tmp_path.glob("failures/*"), *tmp_path.glob("logs/*")]
    script = f"""import os, rl_regimes
rl_regimes.register({toys.__file__!r})
with rl_regimes.lend("mine", out={str(tmp_path)!r}, **{TOY | {"seed": 1}}):
    os._exit(137)"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 137
    with pytest.raises(KeyboardInterrupt), lend(seed=1):
        raise KeyboardInterrupt
    assert states() == ["done", "failed"]
    assert "its process died" in stored(tmp_path, "failures")[0]["cause"]
    for analysis in ("gain", "efficiency", "ranks", "curves"):
        flags = ["--algorithm", "mine"] if analysis in ("gain", "efficiency") else []
        refused = regimes("analyze", analysis, tmp_path, *flags)
        assert ("train them again" in refused.stderr, "--task" in refused.stderr) == (True, False), analysis


def test_a_reproducing_command_loads_a_plugins_file_and_a_lent_run_has_none(registry, tmp_path, regimes, monkeypatch):
    def command(name):
        return reproducing_command(name, rl_regimes.load("out").benchmarks["toy-low"], registry)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "lent_toys.py").write_text(Path(toys.__file__).read_text())
    words = "run --plugin lent_toys.py --algorithm steady --regime toy-low --seeds 1 --out"
    assert regimes(*words.split(), "out", "--jobs", "1").exit_code == 0
    complete(rl_regimes.lend("mine", out="out", **TOY))
    assert (command("steady"), command("mine")) == (f"regimes {words} results", None)
