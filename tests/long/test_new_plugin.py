"""The scaffold, installed by pip into a scratch environment, and algorithms from a script and a notebook."""

import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from types import SimpleNamespace

from manual import blocks
from plugin_texts import AGENT, TRIAL

import rl_regimes
from rl_regimes.plugins import Algorithm
from rl_regimes.schemas.files.run import unpack_actions

TUTORIAL = "docs/new-plugin.md"
SHORTENED = "--regime control-low --task cartpole --seeds 1 --steps 300 --eval-episodes 2"


class Shell:
    """Runs the tutorial's commands in a new virtual environment, which sees this one's packages."""

    def __init__(self, folder):
        venv.create(folder / "venv")
        self.folder, self.python = folder, folder / "venv/bin/python"
        (self.site,) = folder.glob("venv/lib/*/site-packages")
        (self.site / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")

    def __call__(self, line, exit_status=0):
        if line.startswith("cd "):
            self.folder /= line.removeprefix("cd ")
            return None
        module = re.sub("^regimes", "rl_regimes", line)
        command = line if line.startswith("rm ") else f"{shlex.quote(str(self.python))} -m {module}"
        done = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == exit_status, done.stdout + done.stderr
        return done.stdout + done.stderr


def test_the_tutorial(tmp_path):
    shell = Shell(tmp_path)
    # Renamed, since whoever followed the tutorial has a my-agent installed.
    steps = [block.replace("my-agent", "an-agent").splitlines() for block in blocks(TUTORIAL, "sh")]
    start, (contract, tests), (plan, run, check, rank), (remove, run_again), (minatar, *_) = steps

    for line in start:
        shell(line)
    assert [path.name for path in shell.site.glob("*.dist-info")] == ["rl_regimes_an_agent-0.1.0.dist-info"]
    assert "The algorithm keeps the contract." in shell(contract)
    assert "3 passed" in shell(tests)

    shell(plan)
    assert "20 runs: 0 already finished, 20 to train" in shell(run)
    assert "custom" not in shell(check)
    assert len(re.findall(r"^ *[1-8] +([+-]?\d +)?an-agent ", shell(rank), re.MULTILINE)) == 2

    # A plan is judged without training, which on MinAtar would take hours.
    planned = shell(f"{minatar} --dry-run")
    rows = re.findall(r"^(minatar-\w+) +(\S+) +(\d+) ", planned, re.MULTILINE)
    assert rows == [("minatar-100k", "an-agent", "15"), ("minatar-1m", "an-agent", "15")]
    assert ("can be compliant" in planned, "custom" in planned) == (True, False)

    (edit,) = blocks(TUTORIAL, "python")
    (shell.folder / "src/rl_regimes_an_agent/method.py").write_text(edit)
    assert "is now from rl-regimes-an-agent 0.1.0+" in shell(run)
    shell(remove)
    assert "0 already finished, 1 to train" in shell(f"{run_again} {SHORTENED}")


def test_a_method_typed_into_a_notebook_trains_in_two_workers(regimes, tmp_path):
    regimes("new-plugin", "mine", "--out", tmp_path / "mine")
    names = {"__name__": "__main__"}
    exec((tmp_path / "mine/src/rl_regimes_mine/method.py").read_text(), names)
    cell = SimpleNamespace(**names)
    mine = Algorithm("mine", "From a notebook", lambda: cell.FACTORY, builds_on="double-q")
    trial = {"regimes": "control-low", "tasks": "cartpole", "seeds": 1, "steps": 600, "eval_episodes": 5}
    submission = rl_regimes.run(
        algorithms=[mine, "double-q"], settings={"gap_weight": 0.0}, out=tmp_path / "out", jobs=2, **trial
    )
    first, second = (result.run for result in submission.results)
    assert first.evaluations == second.evaluations
    assert {first.algorithm, second.algorithm} == {"mine", "double-q"}


def test_a_script_needs_no_main_guard_for_two_workers(tmp_path):
    call = f"rl_regimes.run(algorithms=PUSHER, out='out', seeds=4, jobs=2, **{TRIAL})"
    (tmp_path / "train.py").write_text(f"{AGENT}\nimport rl_regimes\nACTION = 1\nprint(len({call}.results))")
    done = subprocess.run([sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("4\n", "")
    episodes = [result.run.evaluations[-1].episodes[0] for result in rl_regimes.load(tmp_path / "out").results]
    assert [set(unpack_actions(each.actions)) for each in episodes] == [{1}] * 4
