"""`--device`, on a machine whose driver is made to show a card or none."""

import os
from pathlib import Path

import pytest
from studies import results
from toys import Constant, ToySettings

import rl_regimes
from rl_regimes.harness.planning.devices import device_environment
from rl_regimes.plugins import Algorithm, Device, Resources

DQN = ["--algorithm", "dqn", "--regime", "control-low", "--task", "CartPole-v1", "--seeds", 1, "--steps", 5]
STUDY = {"regimes": "control-low", "tasks": "CartPole-v1", "seeds": 1, "steps": 5, "eval_episodes": 1}


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Sets what nvidia-smi does."""

    def install(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


def watcher(ledger, *, only_the_planner_sees_it=False):
    """An algorithm that finds a GPU unless it is hidden, and notes each process that looks."""

    class Factory:
        def settings(self, regime):
            return ToySettings()

        def resources(self, training):
            first = not Path(ledger).exists()
            with Path(ledger).open("a") as file:
                print(os.getpid(), file=file)
            hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == "" or (only_the_planner_sees_it and not first)
            return Resources(Device(kind="cpu" if hidden else "gpu", name="a toy"))

        def agent(self, training, seeds):
            return Constant(training.settings, len(seeds))

    return Algorithm("watcher", "Looks for a GPU", Factory, builds_on="none")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [("exit 6", "no GPU was found for dqn"), ("echo Toy H1", "dqn cannot use this machine's Toy H1")],
)
def test_asking_for_a_gpu_that_jax_lacks_is_refused_before_anything_is_written(
    regimes, driver, tmp_path, script, cause
):
    driver(script)
    result = regimes("run", *DQN, "--device", "gpu", "--out", tmp_path / "out")
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_auto_warns_of_a_card_that_jax_cannot_use_and_trains_all_the_same(regimes, driver, tmp_path):
    driver("echo Toy H1")
    result = regimes("run", *DQN, "--out", tmp_path / "out")
    assert (result.exit_code, "has a GPU (Toy H1), but dqn cannot use it" in result.stderr) == (0, True)


@pytest.mark.usefixtures("registry")
@pytest.mark.parametrize(("device", "kind"), [("auto", "gpu"), ("gpu", "gpu"), ("cpu", "cpu")])
def test_the_choice_reaches_the_workers_and_the_planner_never_looks_at_the_card(driver, tmp_path, capsys, device, kind):
    driver("echo Toy H1")
    rl_regimes.run(out=tmp_path / "out", algorithms=watcher(tmp_path / "ledger"), device=device, **STUDY)
    assert [run["device"]["kind"] for run in results(tmp_path / "out").values()] == [kind]
    assert "has a GPU" not in capsys.readouterr().err
    asker, worker = map(int, (tmp_path / "ledger").read_text().split())
    assert len({asker, worker, os.getpid()}) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(asker, 0)


@pytest.mark.usefixtures("registry")
def test_a_worker_that_finds_no_gpu_does_not_fall_back_to_the_cpu(driver, tmp_path):
    driver("echo Toy H1")
    algorithm = watcher(tmp_path / "ledger", only_the_planner_sees_it=True)
    with pytest.raises(rl_regimes.InputError, match="watcher cannot use this machine's Toy H1"):
        rl_regimes.run(out=tmp_path / "out", algorithms=algorithm, device="gpu", **STUDY)
    assert not list(tmp_path.glob("out/runs/*"))


def test_an_unknown_device_is_refused(tmp_path):
    with pytest.raises(rl_regimes.InputError, match="cuda"):
        rl_regimes.run(out=tmp_path, device="cuda", **STUDY)


def test_a_users_memory_fraction_is_kept(monkeypatch):
    monkeypatch.delenv("XLA_CLIENT_MEM_FRACTION", raising=False)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.5")
    assert "XLA_CLIENT_MEM_FRACTION" not in device_environment("auto")
    monkeypatch.delenv("XLA_PYTHON_CLIENT_MEM_FRACTION")
    assert device_environment("auto")["XLA_CLIENT_MEM_FRACTION"] == "0.95"
