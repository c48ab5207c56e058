"""The commands that the manual prints, in a folder that has the files they name. Training is cut to a few steps."""

import gzip
import re
import shutil
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from builders import declared
from imports import written
from manual import PAGES, ROOT, blocks, commands

import rl_regimes
from rl_regimes.environments.atari import ATARI
from rl_regimes.environments.episodes import rounds_differently
from rl_regimes.readers.references.packs import SHIPPED_FOLDER

TESTED_APART = {
    "docs/any-framework.md": "tests/long/test_tutorials.py",
    "docs/idea-to-paper.md": "tests/long/test_idea_to_paper.py",
    "docs/jax-algorithm.md": "tests/long/test_tutorials.py",
    "docs/learner-hooks.md": "tests/baselines/common/test_hooks.py",
    "docs/new-plugin.md": "tests/long/test_new_plugin.py",
    "docs/other-benchmarks.md": "tests/analysis/boards/test_scale_free.py",
    "docs/own-loop.md": "below",
    "docs/own-tasks.md": "tests/long/test_own_tasks.py",
    "docs/published-tables.md": "tests/docs/test_published_tables.py",
    "docs/saved-policies.md": "tests/long/test_saved_policies.py",
    "docs/tuning.md": "below",
    "plugins/torch_dqn/README.md": "tests/peers/test_torch_page.py",
}
# The README's others are make's and the tutorial's. The second block on packs needs a GPU.
BLOCKS = {"README.md": (2, 3, 4), "docs/packs.md": (0,)}
NOT_COMPLIANT = re.compile(
    r"check (examples/drq\S*|protocol/conformance/\S+|yarats2021|table.csv|trial|paper|study)( |$)"
)
TRIAL = ["--seeds", "1", "--steps", "2", "--eval-episodes", "1"]
CONTROL = SHIPPED_FOLDER / "core-control-1"

pytestmark = pytest.mark.usefixtures("readers_folder")


def shortened(words):
    if words[0] == "bench":
        return [*words, "--algorithm", "dqn", "--cohort-size", "1"]
    if words[0] != "run":
        return words
    line = re.sub(r" --(algorithm core|suite \S+|task pong)", "", " ".join(words))
    on_atari = " --task pong --condition max_episode_frames=200" if re.search(r"\batari|table-1", line) else ""
    return [*(line + on_atari).split(), *([] if "--shard" in line else ["--algorithm", "dqn"]), *TRIAL]


def raw(game, level):
    scale = ATARI.reference.scores[game]
    return scale.random + level * (scale.reference - scale.random)


def rising(algorithms, tasks):
    """Rows of three runs on each task, each with two points."""
    return [
        f"{algorithm},{task},{seed},{step},{raw(task, 0.4 + step * (1 + place + 0.7 * seed) / 1e6)}\n"
        for place, algorithm in enumerate(algorithms)
        for task in tasks
        for seed in range(3)
        for step in (20_000, 100_000)
    ]


def stock(games):
    """Invented files, under the names that the pages give them."""
    for name in ("baselines", "examples", "protocol"):
        Path(name).symlink_to(ROOT / name)
    shutil.copytree(CONTROL, "results", ignore=shutil.ignore_patterns("*seed[3-9].json"))
    declared().write(Path("other-lab"))
    shutil.copy("examples/drq/scores.csv", "table.csv")
    written(Path("study.toml"), 'protocol = "1.0"\nregimes = ["control-low", "control-high"]')
    curves = written(Path("curves.csv"), "".join(["algorithm,game,seed,step,score\n", *rising("ab", games)]))
    Path("scores.csv.gz").write_bytes(gzip.compress(curves.read_bytes()))
    written(Path("RR8_BBF.csv"), "".join(["agent,game,seed,step,GameScoreAverage\n", *rising(["BBF"], games)]))
    for game in games:
        points = [
            {"Agent": name, "Iteration": at, "Value": raw(game, 0.4 + at / 500)} for name in "AB" for at in (0, 4, 198)
        ]
        written(Path(f"dopamine/baselines/atari/data/{game}.json"), points)
    Path("logs/dqn/pong_0").mkdir(parents=True)
    np.savez("logs/dqn/pong_0/evaluations.npz", timesteps=[100_000], results=[[-20, -19]])


def pin(digest):
    """A paper whose check says that a reference is not at hand, unless it finds these runs."""
    shutil.copytree("examples/drq", "paper")
    manifest = Path("paper/submission.toml")
    manifest.write_text(f'references = [{{ sha256 = "{digest}" }}]\n{manifest.read_text()}')


def install(folder, monkeypatch):
    """As pip would, but for this test alone."""
    monkeypatch.syspath_prepend(ROOT / folder / "src")
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
    rl_regimes.register(*project["entry-points"]["rl_regimes"].values())


@pytest.fixture(scope="module")
def control_run():
    return rl_regimes.load(CONTROL).results[0].run


@pytest.mark.parametrize("page", [each for each in PAGES if commands(each) and each not in TESTED_APART])
def test_a_pages_commands_run(page, regimes, registry, monkeypatch, control_run):
    stock(registry.suites["atari-55"].tasks)
    if any("results" in words and "run" in words for words in commands(page)):
        shutil.rmtree("results")
    other_sines = rounds_differently(control_run, registry.families["control"])

    for program, *words in commands(page, *BLOCKS.get(page, ())):
        words = words[: words.index(">")] if ">" in words else words
        line = " ".join(words)
        for folder in words[1:] if program == "pip" else ():
            install(folder, monkeypatch)
        # `make test-plugins` runs a plugin's tests, and tests/slurm the commands that need a cluster.
        if program in ("pip", "pytest") or re.search("--slurm|^status", line):
            continue
        if other_sines and re.search("results|control", line):
            if words[0] == "watch":
                continue
            words = re.sub(r" --replay(-sample \d+)?( --seed \d+)?", "", line).split()
        assert program == "regimes"
        assert set(re.findall(r"--suite (\S+)", line)) <= set(registry.suites)
        words = shortened(words)
        done = regimes(*words)
        assert done.exit_code == bool(NOT_COMPLIANT.match(" ".join(words))), (words, done.output)
        assert done.output.strip()
        if "--replay" in words:
            assert re.search(r"Replayed ([1-9][\d,]*) of \1 ", done.stdout)
            assert "INT010" not in done.stdout
        if "--reference" in words:
            assert "not at hand" not in " ".join(done.stdout.split())
        if words[0] == "hash":
            pin(re.search("[0-9a-f]{64}", done.stdout)[0])
        for flag in {"--out", "--plot", "--site"}.intersection(words):
            assert Path(words[words.index(flag) + 1]).exists() != ("--dry-run" in words), words


def test_baselines_join_the_runs_of_an_own_loop(regimes, monkeypatch):
    _, loop, script, *_ = blocks("docs/own-loop.md", "python")
    Path("signs.py").write_text(loop)
    monkeypatch.setattr(rl_regimes, "lend", partial(rl_regimes.lend, steps=2, eval_episodes=1))
    exec(script, {})
    run, check = (words[1:] for words in commands("docs/own-loop.md", 0))
    assert regimes(*shortened(run)).exit_code == 0
    checked = regimes(*check)
    assert (checked.exit_code, "only in trials" in checked.stdout) == (1, True)
    assert "Replayed 16 of 16" in checked.stdout  # 2 regimes, 2 tasks: 3 seeds of the loop and 1 of DQN.


def test_the_figures_page_draws_both_of_its_files():
    exec(blocks("docs/figures.md", "python")[0], {})
    assert [Path(name).read_bytes()[:4] for name in ("intervals.pdf", "edited.pdf")] == [b"%PDF"] * 2


def test_the_tuning_page_goes_from_a_search_to_a_checked_study(regimes):
    search, variant = blocks("docs/tuning.md", "toml")
    small = search.replace("trials = 8", 'trials = 2\nseeds = [1000]\nregimes = ["control-low"]')
    small = small.replace("seeds = 5", 'seeds = 1\nsteps = 2\neval_episodes = 1\ntasks = ["CartPole-v1"]')
    written(Path("study.toml"), f"{small}\n{variant}")
    *steps, sweep, analysis = (words[1:] for words in commands("docs/tuning.md"))
    done = [regimes(*words) for words in steps]
    assert [each.exit_code for each in done] == [0, 0, 0, 1], [each.output for each in done]  # A trial never complies.
    chosen = tomllib.loads(Path("tuned/study.toml").read_text())["tuned"]["prioritized"]["settings"]
    runs = {result.algorithm: result.run for result in rl_regimes.load("results").results}
    assert {name: run.tuning_trials for name, run in runs.items()} == {"prioritized": 2, "double-q": 2, "uniform": 2}
    assert runs["uniform"].settings == runs["prioritized"].settings | chosen | {"priority_exponent": 0}
    assert regimes(*sweep).exit_code == 0
    assert "control-low-at-5000-trial-2x1" in rl_regimes.load("results").benchmarks
    assert regimes(*("core-control" if word == "results" else word for word in analysis)).exit_code == 0
