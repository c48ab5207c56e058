"""The GitHub Action's check step, run by bash as a runner would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from builders import declared, table

ACTION = yaml.safe_load((Path(__file__).parents[1] / "action.yml").read_text())


@pytest.mark.parametrize(
    ("inputs", "status", "verdict", "says"),
    [
        ({"replay": "5"}, 0, "compliant", "Replayed 0 of 0"),
        ({"policy": "policy.toml", "reference": "."}, 1, "non_compliant", "- [ ] **policy.evidence**"),
        ({"path": "absent"}, 2, "unreadable", "The submission could not be checked."),
    ],
)
def test_the_check_step(tmp_path, inputs, status, verdict, says):
    name = "-a $(false) b"
    declared().write(tmp_path / name)
    table(tmp_path, 'protocol = "1.0"\nevidence = "measured"', "policy.toml")
    (tmp_path / "rl-regimes").symlink_to(sys.prefix)
    step, inputs = ACTION["runs"]["steps"][-1], {"path": name} | inputs
    variables = {key: inputs.get(value.split()[1].removeprefix("inputs."), "") for key, value in step["env"].items()}
    runner = {"RUNNER_TEMP": ".", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output", "GITHUB_RUN_ID": "7"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], cwd=tmp_path, env=os.environ | variables | runner
    )
    assert (done.returncode, (tmp_path / "output").read_text()) == (status, f"verdict={verdict}\n")
    assert says in (tmp_path / "summary").read_text()


@pytest.mark.skipif(not shutil.which("jq"), reason="the workflow uses jq, which GitHub's runners have")
def test_the_keepers_workflow_lists_the_submissions_that_changed(tmp_path):
    workflow = yaml.safe_load((Path(__file__).parents[1] / "examples/keeper/leaderboard.yml").read_text())
    history = """
        git init -q; commit() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; }
        mkdir -p submissions/{kept,gone,edited}; for each in submissions/*; do echo $each > $each/a; done; commit
        rm -r submissions/gone; echo 2 > submissions/edited/a; touch submissions/README
        mkdir -p 'submissions/new "$(false)"/runs';
        for each in submissions/new*; do touch "$each"/{a,runs/b}; done; commit
    """
    script = history + workflow["jobs"]["changed"]["steps"][-1]["run"]
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | {"GITHUB_OUTPUT": "out"}, check=True
    )
    listed = json.loads((tmp_path / "out").read_text().removeprefix("folders="))
    assert listed == ["submissions/edited", 'submissions/new "$(false)"']
