"""What `regimes new-plugin` writes and refuses. tests/long installs and trains it."""

import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

import rl_regimes


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["an-agent", "random", "a_2-b"])
def test_the_study_complies_and_nothing_is_fetched(regimes, registry, tmp_path, monkeypatch, name):
    result = regimes("new-plugin", name)
    assert result.exit_code == 0
    project = tomllib.loads((tmp_path / name / "pyproject.toml").read_text())
    assert (project["project"]["dependencies"], project["project"]["optional-dependencies"]) == (
        [],
        {"test": ["pytest"]},
    )
    assert project["build-system"]["requires"] == ["hatchling>=1.27"]

    monkeypatch.syspath_prepend(tmp_path / name / "src")
    module = project["project"]["entry-points"]["rl_regimes"][name]
    rl_regimes.register(import_module(module))
    del sys.modules[module]
    report = rl_regimes.check(tmp_path / name / "study.toml")
    assert report.verdict == "compliant"
    assert {scope.regime: len(scope.entries) for scope in report.scope} == {"control-low": 8, "control-high": 8}


def test_it_ends_with_the_next_commands(regimes, monkeypatch):
    monkeypatch.setenv("PATH", "")
    lines = regimes("new-plugin", "mine", "--out", "two words").stdout.split("Next:\n")[1].splitlines()
    assert [line.strip().removeprefix(f"{sys.executable} -m ") for line in lines] == [
        "cd 'two words'",
        "pip install -e .",
        "rl_regimes check-plugin mine",
        "rl_regimes run study.toml --out results",
        "rl_regimes check results",
        "rl_regimes leaderboard results",
    ]


def test_the_code_is_tidy(regimes):
    regimes("new-plugin", "a" * 40, "--out", "long")
    for command in (["check"], ["format", "--check"]):
        assert subprocess.run([sys.executable, "-m", "ruff", *command, "--no-cache", "long"]).returncode == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("My Agent", "use a name like my-agent"),
        ("../up", "use a name like up. To choose the folder, add --out"),
        ("3d", "starts with a letter"),
        ("", "starts with a letter"),
        ("ok\n", "starts with a letter"),
        ("a--b", "use a name like a-b"),
        ("a.b", "use a name like a-b"),
        ("é", "use a name like my-agent"),
        ("a" * 41, "up to 40"),
        ("dqn", "this name already means the algorithm dqn (built-in)"),
        ("ddqn", "this name already means the algorithm double-q"),
        ("qr_dqn", "this name already means the algorithm qr-dqn"),
        ("core", "another meaning"),
    ],
)
def test_odd_and_taken_names_are_refused(regimes, tmp_path, name, words):
    result = regimes("new-plugin", name)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert words in result.stderr


def test_a_name_whose_distribution_is_installed_is_refused(regimes, install):
    install("rl-regimes-games", "1.0")
    assert "rl-regimes-games is installed" in regimes("new-plugin", "games").stderr


@pytest.mark.parametrize(
    ("out", "words"),
    [("used", "not an empty folder"), ("used/notes", "not an empty folder"), ("used/notes/x", "cannot be written")],
)
def test_nothing_that_exists_is_touched(regimes, tmp_path, out, words):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes").write_text("mine")
    result = regimes("new-plugin", "mine", "--out", out)
    assert (result.exit_code, words in result.stderr) == (2, True)
    assert [path.read_text() for path in (tmp_path / "used").iterdir()] == ["mine"]


def test_an_empty_folder_will_do(regimes, tmp_path):
    assert regimes("new-plugin", "mine", "--out", ".").exit_code == 0
    assert (tmp_path / "src/rl_regimes_mine/method.py").is_file()
