"""Invented submissions, for tests to break in one place at a time."""

import csv
import hashlib
import json
from dataclasses import dataclass, field

import tomlkit

CORE = ("dqn", "double-q", "dueling", "prioritized", "c51", "qr-dqn", "iqn")
CONDITIONS = {"score_kind": "final", "sticky_action_probability": 0.0, "eval_epsilon": 0.0, "eval_episodes": 20}
COSTS = {"flops_per_action": 2000, "flops_per_update": 256_000, "updates_per_step": 1}
BUDGETS = {"control-low": 1_500, "control-high": 15_000}
SCALES = {"CartPole-v1": (22.1, 475.0), "Acrobot-v1": (-498.8, -100.0)}
# Random play's score and the reference score, as docs/minatar.md gives them.
MINATAR_SCALES = {
    "minatar_asterix": (0.51, 17),
    "minatar_breakout": (0.54, 10),
    "minatar_freeway": (0.14, 50),
    "minatar_seaquest": (0.11, 20),
    "minatar_space_invaders": (2.76, 44),
}

# The normalised score of every run, and so every metric but the optimality gap.
LEVELS = dict(zip(CORE, (0.1, 0.2, 0.5, 0.3, 0.4, 0.25, 0.15), strict=True)) | {"mine": 0.6}


def raw(task, level):
    random, reference = SCALES[task]
    return random + level * (reference - random)


def episode_seed(task, seed, step, index):
    return int(hashlib.sha256(f"eval/{task}/{seed}/{step}/{index}".encode()).hexdigest(), 16) >> (256 - 31)


def run_record(algorithm, regime, task, seed, score, episodes=20):
    step = BUDGETS[regime]
    played = [
        {"seed": episode_seed(task, seed, step, index), "score": score, "steps": 1, "actions": "eNpjAAAAAQAB"}
        for index in range(episodes)
    ]
    return {
        "format": 1,
        "algorithm": algorithm,
        "regime": regime,
        "regime_version": 1,
        "task": task,
        "seed": seed,
        "conditions": CONDITIONS | {"eval_episodes": episodes},
        "settings": {},
        "changed_settings": [],
        "capacity": {"parameters": 1000, "representation": "scalar", "outputs_per_action": 1, **COSTS},
        "train_steps": step,
        "train_frames": step,
        "train_seconds": 1.0,
        "cohort_size": 1,
        "device": {"kind": "cpu", "name": "invented"},
        "versions": {},
        "evaluations": [{"step": step, "episodes": played}],
    }


@dataclass
class Draft:
    manifest: dict
    rows: list = field(default_factory=list)
    runs: list = field(default_factory=list)

    def drop(self, **match):
        for records in (self.rows, self.runs):
            records[:] = [each for each in records if not match.items() <= each.items()]

    def find(self, **match):
        return [each for each in self.rows + self.runs if match.items() <= each.items()]

    def write(self, folder):
        (folder / "runs").mkdir(parents=True)
        (folder / "submission.toml").write_text(tomlkit.dumps(self.manifest))
        if self.rows:
            with (folder / "scores.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, dict.fromkeys(key for row in self.rows for key in row))
                writer.writeheader()
                writer.writerows(self.rows)
        for index, run in enumerate(self.runs):
            (folder / "runs" / f"{index}.json").write_text(json.dumps(run))
        return folder


def grid():
    return [
        {"algorithm": algorithm, "regime": regime, "task": task, "seed": seed, "score": raw(task, level)}
        for algorithm, level in LEVELS.items()
        for regime in BUDGETS
        for task in SCALES
        for seed in range(5)
    ]


def _manifest():
    return {
        "protocol": "1.0",
        "proposes": "mine",
        "algorithms": {"mine": {"builds_on": "dueling"}},
        "regimes": {regime: {"conditions": dict(CONDITIONS)} for regime in BUDGETS},
        # (0.6 - 0.5) / 0.5
        "claims": [{"algorithm": "mine", "beats": "dueling", "regimes": list(BUDGETS), "gain": 0.2}],
    }


def declared():
    manifest = _manifest() | {"scores": ["scores.csv"]}
    manifest["algorithms"]["mine"]["capacity"] = {"parameters": 9, "representation": "scalar", "outputs_per_action": 1}
    manifest["algorithms"] |= {name: {"capacity": "standard"} for name in CORE}
    return Draft(manifest, rows=grid())


def measured():
    return Draft(_manifest(), runs=[run_record(**row) for row in grid()])


def table(folder, text, name="scores.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path
