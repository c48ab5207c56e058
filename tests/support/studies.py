"""Studies in processes of their own, and what they leave in a folder."""

import json
import subprocess
import sys
import time
from pathlib import Path

DIGESTS = Path(__file__).with_name("digests.py")
DIGEST = ["--plugin", DIGESTS, "--algorithm", "digest", "--regime", "control-low", "--task", "CartPole-v1"]


def launch(*words, **options):
    command = [sys.executable, "-m", "rl_regimes", *map(str, words)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)


def finish(process):
    """What it wrote to standard error."""
    _, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors
    return errors


def results(folder):
    """Each run's file, but for the time that it took."""
    runs = {path.name: json.loads(path.read_text()) for path in folder.glob("runs/*.json")}
    assert runs
    return {name: run | {"train_seconds": None} for name, run in runs.items()}


def checkpoints(folder):
    return sorted(folder.glob("work/checkpoints/*/*.zip"), key=lambda path: int(path.stem))


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
