import pytest
from builders import declared, measured
from faults import rescore

import rl_regimes

HOSTILE = '=1+1 </script><img src=x onerror="alert(1)">&amp; ../../up \x1b[31m'


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def sources(tmp_path):
    """A compliant lab whose dqn goes from last to first, and a stranger who breaks rules under hostile names."""
    lab, stranger = measured(), declared()
    for run in lab.find(algorithm="dqn", regime="control-high"):
        for episode in run["evaluations"][0]["episodes"]:
            episode["score"] = 500.0 if run["task"] == "CartPole-v1" else -90.0
    stranger.manifest |= {"title": HOSTILE, "claims": [], "proposes": HOSTILE, "algorithms": {}}
    rescore(stranger, 0.05, algorithm="mine")
    rescore(stranger, 4.05, algorithm="mine", seed=0)  # First by the median of means, and last by the IQM.
    stranger.rows = [row | {"algorithm": HOSTILE} for row in stranger.find(algorithm="mine")] + [
        *stranger.find(algorithm="c51"),
        *stranger.find(algorithm="iqn", task="CartPole-v1"),
    ]
    return lab.write(tmp_path / "lab"), stranger.write(tmp_path / "stranger")


@pytest.fixture
def front_page(sources, tmp_path):
    return rl_regimes.site(*sources, out=tmp_path / "site", resamples=200)
