"""Cohorts that are not trained as they were planned: twins, which train once, and halves, when memory runs out."""

import json
from dataclasses import replace

import digests
import pytest
from studies import results

import rl_regimes
from rl_regimes.harness.launch import job
from rl_regimes.harness.launch.study import open_folder
from rl_regimes.harness.planning.folder_state import read_folder_state
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.planning.twins import pair_twins
from rl_regimes.plugins import Algorithm
from rl_regimes.readers.study import read_study

STUDY = {"regimes": ["control-low"], "tasks": ["CartPole-v1"], "steps": 60}
DIGEST = Algorithm("digest", "A checksum of its past", digests.Factory, builds_on="dqn")
ECHO = replace(DIGEST, name="echo", same_as=lambda settings: "digest")


def fitting(most, error="RESOURCE_EXHAUSTED: Out of memory while trying to allocate 46.5GiB."):
    """The digest, on a device that holds so many runs."""

    class Factory(digests.Factory):
        def agent(self, training, seeds):
            if len(seeds) > most:
                raise RuntimeError(error)
            return digests.Digest(training, seeds)

    return replace(DIGEST, load=Factory)


@pytest.fixture
def trained(registry, tmp_path, monkeypatch):
    """Gives the size of each cohort that has been trained."""
    monkeypatch.setenv(digests.LEDGER, str(tmp_path / "ledger"))
    return lambda: sorted(len(line.split()) for line in (tmp_path / "ledger").read_text().splitlines())


def pending(registry, folder, shard=(1, 1), **study):
    return read_folder_state(make_plan(read_study(None, STUDY | study), registry), folder, registry).pending(shard)


def scores(folder):
    return {name: run["evaluations"] for name, run in results(folder).items()}


def test_twins_are_trained_once_and_each_record_names_the_other(trained, tmp_path):
    rl_regimes.run(out=tmp_path / "once", algorithms=[ECHO, DIGEST], seeds=3, **STUDY)
    assert trained() == [1, 2]
    said = {(run["algorithm"], run["arithmetic"]["trained_once_with"]) for run in results(tmp_path / "once").values()}
    assert said == {("digest", "echo"), ("echo", "digest")}
    rl_regimes.run(out=tmp_path / "twice", algorithms=[replace(ECHO, same_as=None), DIGEST], seeds=3, **STUDY)
    assert scores(tmp_path / "once") == scores(tmp_path / "twice")


def test_a_twin_that_is_added_later_is_trained_by_itself(trained, tmp_path):
    for algorithms in ([DIGEST], [DIGEST, ECHO]):
        rl_regimes.run(out=tmp_path, algorithms=algorithms, seeds=1, **STUDY)
    assert trained() == [1, 1]
    assert [run["arithmetic"] for run in results(tmp_path).values()] == [{}, {}]


@pytest.mark.usefixtures("registry")
def test_twins_fail_together(tmp_path):
    with pytest.raises(rl_regimes.RunFailedError, match="echo in control-low"):
        rl_regimes.run(out=tmp_path, algorithms=[fitting(0, "a toy fault"), ECHO], seeds=1, **STUDY)
    assert {json.loads(path.read_text())["algorithm"] for path in tmp_path.glob("failures/*")} == {"digest", "echo"}


def test_twins_stay_in_one_shard_and_go_on_from_whichever_has_begun(registry, tmp_path):
    for algorithm in (DIGEST, ECHO):
        rl_regimes.register(algorithm)
    (begun,) = pending(registry, tmp_path, algorithms=["echo"], seeds=2)
    job.run_job(job.Job(begun, tmp_path, frozenset(), 1000, tensorboard=False), lambda steps: None, lambda: True)
    shards = [pending(registry, tmp_path, (shard, 2), algorithms=["digest", "echo"], seeds=4) for shard in (1, 2)]
    found = [[(each.algorithm.name, each.twin.algorithm.name, each.runs[0].seed) for each in own] for own in shards]
    assert found == [[("echo", "digest", 0)], [("digest", "echo", 2)]]


@pytest.mark.parametrize(
    ("regime", "settings", "twins"),
    [
        ("atari-100k", {}, ["double-q"]),
        ("atari-100k", {"double-q.learning_rate": 1e-3}, []),
        ("atari-100k", {"target_sync_updates": 2}, []),
        ("control-low", {}, []),
    ],
)
def test_double_q_is_dqns_twin_only_without_a_target_network(registry, regime, settings, twins):
    task = "pong" if "atari" in regime else "CartPole-v1"
    study = {"algorithms": ["dqn", "double-q", "prioritized"], "regimes": [regime], "tasks": [task], "seeds": 1}
    cohorts = pair_twins(make_plan(read_study(None, study | {"settings": settings}), registry).cohorts)
    assert [each.twin.algorithm.name for each in cohorts if each.twin] == twins
    assert len(cohorts) == 3 - len(twins)


def test_a_cohort_that_does_not_fit_is_halved_until_it_does(trained, regimes, registry, tmp_path, capfd):
    study = STUDY | {"seeds": 5, "cohort_size": 5}
    rl_regimes.run(out=tmp_path / "halved", algorithms=[fitting(2), ECHO], **study)
    assert capfd.readouterr().err.count("ran out of device memory") == 2  # 5 became 3 and 2, and 3 became 2 and 1.
    assert trained() == [1, 2, 2]
    runs = results(tmp_path / "halved").values()
    assert {(run["seed"], run["cohort_size"]) for run in runs} == {(0, 2), (1, 2), (2, 1), (3, 2), (4, 2)}
    assert {run["arithmetic"]["halved_from"] for run in runs} == {"a cohort of 5 that ran out of device memory"}
    rl_regimes.run(out=tmp_path / "whole", algorithms=[DIGEST, ECHO], **study)
    assert scores(tmp_path / "halved") == scores(tmp_path / "whole")

    # A resume forms the same halves, and all of them stay in the shard that had the whole.
    rl_regimes.register(DIGEST)
    for seed in (1, 2):
        next(tmp_path.glob(f"halved/runs/*digest*seed{seed}.json")).unlink()
    shards = [pending(registry, tmp_path / "halved", (shard, 2), algorithms=["digest"], **study) for shard in (1, 2)]
    assert [[[run.seed for run in each.runs] for each in own] for own in shards] == [[[0, 1], [2]], []]
    job.run_job(job.Job(shards[0][0], tmp_path / "halved", frozenset(), 1000, False), lambda steps: None, lambda: True)
    states = json.loads(regimes("status", tmp_path / "halved", "--format", "json").stdout)["runs"]
    assert [each["state"] for each in states[:5]] == ["done", "paused", "waiting", "done", "done"]
    rl_regimes.run(out=tmp_path / "halved", algorithms="digest", **study)
    assert scores(tmp_path / "halved") == scores(tmp_path / "whole")


@pytest.mark.usefixtures("registry")
@pytest.mark.parametrize(("algorithm", "halvings"), [(fitting(0), 1), (fitting(1, "a toy fault"), 0)])
def test_a_lone_run_that_does_not_fit_fails_and_no_other_fault_halves(tmp_path, algorithm, halvings):
    with pytest.raises(rl_regimes.RunFailedError):
        rl_regimes.run(out=tmp_path, algorithms=algorithm, seeds=2, **STUDY)
    assert (len(list(tmp_path.glob("failures/*"))), len(list(tmp_path.glob("work/halved/*")))) == (2, halvings)


def test_xlas_own_error_is_known_as_a_lack_of_memory():
    import jax

    with pytest.raises(jax.errors.JaxRuntimeError) as caught:
        jax.numpy.zeros(2**50, "uint8").block_until_ready()
    assert job.is_out_of_memory(caught.value)


def test_a_folder_from_before_padding_keeps_its_cohorts_under_the_same_cohort_size(registry, tmp_path):
    study = {"algorithms": ["digest"], "regimes": ["atari-100k"], "tasks": ["pong", "breakout"], "seeds": 2}
    study["cohort_size"] = 4
    rl_regimes.register(DIGEST)
    open_folder(make_plan(read_study(None, STUDY | study), registry), tmp_path / "earlier", registry)
    rl_regimes.register(replace(DIGEST, pads_actions=True))
    found = [
        [each.actions_by_run for each in pending(registry, tmp_path / name, **study)] for name in ("earlier", "new")
    ]
    assert found == [[(4, 4), (6, 6)], [(4, 4, 6, 6)]]
