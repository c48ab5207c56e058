"""Study files with regimes and suites of their own."""

import tomlkit
from manual import blocks

import rl_regimes

TUTORIAL, DRY_LAKE = (blocks("docs/own-tasks.md", kind)[0] for kind in ("toml", "python"))
CLIFF, LAKE = "CliffWalking-v1", "FrozenLake-v1"


def study(folder, scores=None, top=(), **regime):
    scores = scores or {CLIFF: (-2000, 0)}
    scales = {task: {"random": pair[0], "reference": pair[1]} for task, pair in scores.items() if pair}
    own = {"family": "gymnasium", "budget_steps": 10, "suite": "walks"}
    own |= {"conditions": {"max_episode_frames": 7, "eval_episodes": 2}} | regime
    data = {
        "protocol": "1.0",
        "algorithms": ["steady"],
        "seeds": 1,
        **dict(top),
        "regimes": {"brief": {key: value for key, value in own.items() if value is not None}},
        "suites": {"walks": {"tasks": list(scores), "reference_scores": scales}},
    }
    (folder / "study.toml").write_text(tomlkit.dumps(data))
    return folder / "study.toml"


def train(path, **arguments):
    return rl_regimes.run(path, out=path.parent / "out", **{"jobs": 1, "progress": False} | arguments)
