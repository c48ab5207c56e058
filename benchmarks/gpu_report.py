"""Everything worth knowing on a first day with a GPU, in under 8 minutes and one JSON file.

It trains a short Atari study through `regimes run` and replays it, runs the baselines' known-answer tests, and
spends the time that is left on timing cohort sizes, convolution methods and precisions. The file is rewritten after
each part. With `--device cpu` the same parts run at a small size, which tests this script and measures little.
The exit status is 1 if a part failed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import psutil

from rl_regimes.harness.planning.devices import device_environment

ROOT = Path(__file__).parents[1]
REGIMES = [sys.executable, "-m", "rl_regimes"]
LEAST_TIMING_SECONDS = 20
NONDETERMINISTIC = {"XLA_FLAGS": "--xla_gpu_deterministic_ops=false"}


class Timing(NamedTuple):
    algorithm: str
    cohort_size: int
    setting: str | None = None
    environment: dict[str, str] | None = None


class Scale(NamedTuple):
    seconds: int
    """For the whole report. The study and its replay may take a quarter each, and the tests a third."""
    study: str
    tests: str
    timings: list[Timing]
    """The most useful first."""


SCALES = {
    "gpu": Scale(
        seconds=465,
        study="--suite atari-26 --steps 2000 --eval-episodes 2 --condition max_episode_frames=2000",
        tests="-n 7",
        timings=[
            Timing("dqn", 65),
            Timing("dqn", 65, "matmul_precision=bfloat16"),
            Timing("dqn", 65, "convolution_method=patches"),
            Timing("dqn", 1),
            Timing("dqn", 65, environment=NONDETERMINISTIC),
            Timing("dqn", 16),
            Timing("dqn", 65, "matmul_precision=float32"),
            *(Timing(name, 65) for name in ("iqn", "dueling", "qr-dqn", "c51", "prioritized")),
        ],
    ),
    "cpu": Scale(
        seconds=1200,
        study="--task pong --task freeway --cohort-size 2 --steps 110 --eval-episodes 1 "
        "--condition max_episode_frames=200 --set learning_starts_steps=100 --set batch_size=4",
        tests="-k returns_of_several_steps",
        timings=[Timing("dqn", 2, "convolution_method=patches"), Timing("dqn", 1, "matmul_precision=float32")],
    ),
}


def execute(words, seconds, environment=None):
    """How a command ended, and what it printed. One that is late is killed, with its workers."""
    started, variables = time.monotonic(), os.environ | (environment or {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, words)), cwd=ROOT, env=variables, stdout=output, stderr=errors)
        try:
            status = process.wait(seconds)
        except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
            status = None
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        output.seek(0), errors.seek(0)
        printed, said = output.read(), errors.read()
    facts = {"exit_status": status, "timed_out": status is None, "seconds": round(time.monotonic() - started, 1)}
    return facts | {"last_messages": said.splitlines()[-20:]}, printed


def study(scale, device, folder):
    grid = ["--algorithm", "dqn", "--algorithm", "double-q", "--regime", "atari-100k", "--seeds", 1]
    flags = [*scale.study.split(), "--device", device, "--checkpoint-minutes", 0.2, "--out", folder / "study"]
    facts, _ = execute([*REGIMES, "run", *grid, *flags], scale.seconds / 4)
    runs = [json.loads(path.read_text()) for path in sorted(folder.glob("study/runs/*.json"))]
    kept = ("device", "arithmetic", "versions", "cohort_size", "train_steps", "train_seconds")
    first = {key: runs[0][key] for key in kept} if runs else None
    return facts | {"passed": facts["exit_status"] == 0, "runs": len(runs), "first_run": first}


def replay(scale, folder):
    facts, printed = execute([*REGIMES, "check", folder / "study", "--replay", "--format", "json"], scale.seconds / 4)
    # A trial is not compliant, so the exit status says nothing of the replay.
    findings = json.loads(printed)["findings"] if facts["exit_status"] in (0, 1, 3) and printed else []
    own = [{key: each[key] for key in ("status", "message")} for each in findings if each["rule"] == "INT010"]
    return facts | {"passed": {each["status"] for each in own} == {"pass"}, "findings": own}


def known_answers(scale, device, folder):
    tests = ["tests/long/test_known_answers.py", *scale.tests.split(), f"--junitxml={folder / 'tests.xml'}"]
    facts, printed = execute(
        [sys.executable, "-m", "pytest", "-q", *tests], scale.seconds / 3, device_environment(device)
    )
    cases = ElementTree.parse(folder / "tests.xml").iter("testcase") if (folder / "tests.xml").exists() else ()
    outcomes = {case.get("name"): next((each.tag for each in case), "passed") for case in cases}
    return facts | {"passed": facts["exit_status"] == 0, "tests": outcomes, "last_output": printed.splitlines()[-20:]}


def timed(timing, device, folder, seconds):
    if seconds < LEAST_TIMING_SECONDS:
        return timing._asdict() | {"not_measured": "the time ran out"}
    flags = ["--algorithm", timing.algorithm, "--cohort-size", timing.cohort_size, "--device", device]
    flags += ["--set", timing.setting] if timing.setting else []
    words = [*REGIMES, "bench", *flags, "--format", "json", "--out", folder / "bench.json"]
    facts, printed = execute(words, seconds, timing.environment)
    if facts["timed_out"]:
        return timing._asdict() | {"not_measured": "the time ran out"}
    speeds = json.loads(printed) if facts["exit_status"] == 0 else None
    return timing._asdict() | facts | {"passed": speeds is not None, "bench": speeds}


def report(device, out):
    scale, started = SCALES[device], time.monotonic()
    found = {"format": 1, "device": device, "seconds": 0, "timings": []}

    def note(name, part):
        found["seconds"] = round(time.monotonic() - started)
        out.write_text(json.dumps(found, indent=1) + "\n")
        print(f"{name}: {part.get('not_measured') or ('passed' if part['passed'] else 'FAILED')}", flush=True)
        if part.get("passed") is False:
            print(*part["last_messages"], *part.get("last_output", ()), sep="\n", file=sys.stderr)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        note("study", found.setdefault("study", study(scale, device, folder)))
        if found["study"]["exit_status"] == 2:  # As for a GPU that is absent. The tests would then pass on the CPU.
            return False
        note("replay", found.setdefault("replay", replay(scale, folder)))
        note("known answers", found.setdefault("known_answers", known_answers(scale, device, folder)))
        for timing in scale.timings:
            found["timings"].append(timed(timing, device, folder, started + scale.seconds - time.monotonic()))
            note(" ".join(str(each) for each in timing if each), found["timings"][-1])
    print(f"Wrote {out}.")
    parts = [found["study"], found["replay"], found["known_answers"], *found["timings"]]
    return all(part.get("passed", True) for part in parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=SCALES, default="gpu")
    parser.add_argument("--out", type=Path, default=Path("gpu-report.json"))
    sys.exit(0 if report(**vars(parser.parse_args())) else 1)
