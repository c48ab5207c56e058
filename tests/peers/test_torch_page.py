"""The command on the PyTorch plugin's page, cut to a trial. `make test-peers` has installed the plugin."""

import pytest
from manual import commands

import rl_regimes


@pytest.mark.usefixtures("readers_folder")
def test_the_plugin_trains_beside_dqn(regimes):
    install, (_, *run) = commands("plugins/torch_dqn/README.md")
    assert install == ["pip", "install", "./plugins/torch_dqn"]
    done = regimes(*run, "--seeds", 1, "--steps", 250, "--eval-episodes", 1)
    assert done.exit_code == 0, done.output
    trained = sorted((each.run.algorithm, each.run.task) for each in rl_regimes.load("results").results)
    assert trained == [(name, task) for name in ("dqn", "torch-dqn") for task in ("Acrobot-v1", "CartPole-v1")]
