"""`--dry-run`, `bench` and the training log."""

import json

import digests
import pytest
import toys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rl_regimes
from rl_regimes.api.registration import registry
from rl_regimes.harness.launch import study as harness
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.profiling import bench, estimate
from rl_regimes.harness.profiling.timing import Sample, Timing
from rl_regimes.readers.study import read_study

TOY = ["--regime", "toy-low", "--task", "short"]
STEADY = {"algorithms": ["steady"], "regimes": ["toy-low"], "tasks": ["short"]}


@pytest.fixture(autouse=True)
def _plugins(registry, monkeypatch):
    registry.register(digests, "digests")
    registry.register(toys, "toys")
    monkeypatch.setattr(estimate, "SAMPLE_SECONDS", 0.05)
    monkeypatch.setattr(bench, "TIMED_SECONDS", 0.05)


def test_an_estimate_scales_its_sample(regimes, tmp_path, monkeypatch):
    # A cohort of 2 takes 60 s to start, 25 steps of 12 s, and 2 + 2 + 12 episodes of 15 s: 10 min.
    # The cohort of 1 is no quicker, as on a GPU. Two workers end after 20 min.
    sample = Sample(Timing(60, steps=10, seconds=120, updates_per_step=1), 15, 50_000, resident_bytes=300_000_000)
    monkeypatch.setattr(estimate, "in_worker", lambda *_: sample)
    out = tmp_path / "out"
    printed = regimes("run", "--algorithm", "digest", *TOY, "--seeds", 5, "--jobs", 2, "--dry-run", "--out", out).stdout
    words = " ".join(printed.split())
    assert "toy-low: 5 seeds of short." in words
    assert "toy-low digest 5 0 3 ~30 min ~300 MB ~3 MB" in words  # 5 x (4,600 + 12 x 50,000) bytes.
    assert "about 20 min, 600 MB of memory" in words
    assert "These are estimates" in words
    assert not out.exists()


def test_a_size_between_those_measured_costs_in_between(regimes, tmp_path, monkeypatch):
    def sample(cohort, measure, device):
        return Sample(Timing(0, steps=1, seconds={1: 24, 4: 96}[len(cohort.runs)], updates_per_step=1), 0, 0, 0)

    study = ["run", "--algorithm", "steady", *TOY, "--jobs", 1, "--out", tmp_path]
    for seeds in (1, 3, 7):  # Leaves cohorts of 1, 2 and 4 on record.
        harness.open_folder(make_plan(read_study(None, STEADY | {"seeds": seeds}), registry()), tmp_path, registry())
    monkeypatch.setattr(estimate, "in_worker", sample)
    assert "about 70 min" in " ".join(
        regimes(*study, "--seeds", 7, "--dry-run").stdout.split()
    )  # 25 x (24 + 48 + 96) s.


def test_a_dry_run_measures_what_is_left_and_names_what_it_cannot(regimes, tmp_path):
    study = ["run", "--algorithm", "digest", *TOY, "--seeds", 1, "--jobs", 1, "--out", tmp_path]
    printed = regimes(*study, "--algorithm", "other", "--set", "fault=raises", "--dry-run").stdout
    words = " ".join(printed.split())
    assert "other: this algorithm could not be timed (RuntimeError: a toy fault" in words
    assert "digest: this algorithm has no setting learning_starts_steps" in words
    assert "toy-low digest 1 0 1 ~" in words
    regimes(*study)
    assert "Nothing is left to train." in regimes(*study, "--dry-run").stdout


def test_bench_writes_what_it_measured_and_says_what_it_did_not(regimes, tmp_path, monkeypatch):
    flags = ["bench", "--algorithm", "digest", *TOY, "--out", tmp_path / "bench.json"]
    assert "against one run" in regimes(*flags).stdout
    written = json.loads((tmp_path / "bench.json").read_text())
    assert (written["format"], [each["cohort_size"] for each in written["speeds"]]) == (1, [1, 2])
    assert all(each["updates_per_second"] == each["steps_per_second"] / 2 for each in written["speeds"])
    late = regimes(*flags, "--minutes", 0)
    assert (late.exit_code, "nothing was measured: the time ran out" in late.stderr) == (2, True)
    assert json.loads((tmp_path / "bench.json").read_text()) == written
    monkeypatch.setattr(bench, "memory_bytes", lambda: 10**10)
    large = regimes(*flags, "--set", "bytes_per_run=1e9", "--cohort-size", 1, "--cohort-size", 1000)
    assert "cohort of 1000 was not measured: the cohort would not fit in memory" in large.stdout


def test_a_rate_is_the_whole_cohorts(regimes, tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "in_worker", lambda *_: Timing(99, steps=30, seconds=6, updates_per_step=0.25))
    flags = ["--algorithm", "digest", *TOY, "--cohort-size", 8, "--out", tmp_path / "bench.json", "--format", "json"]
    (speed,) = json.loads(regimes("bench", *flags).stdout)["speeds"]
    assert (speed["steps_per_second"], speed["updates_per_second"]) == (40, 10)


def test_tensorboard_reads_the_training_log(tmp_path):
    study = {"algorithms": ["steady", "digest"], "regimes": "toy-low", "tasks": "short", "seeds": 1, "jobs": 1}
    rl_regimes.run(out=tmp_path, tensorboard=True, **study)

    def logged(algorithm, tag):
        events = EventAccumulator(str(tmp_path / f"logs/tensorboard/toy-low__{algorithm}__short__seed0")).Reload()
        return [(each.step, each.value) for each in events.Scalars(tag)]

    assert logged("steady", "training/episode_score") == [(step, 4) for step in (4, 8, 12, 16, 20, 24)]
    assert logged("steady", "evaluation/score") == [(11, 4), (22, 4), (25, 4)]
    assert logged("digest", "training/runs") == [(11, 1), (22, 1), (25, 1)]


def test_a_training_log_that_cannot_be_written_costs_no_run(tmp_path, capfd):
    (tmp_path / "logs").write_text("in the way")
    assert len(rl_regimes.run(out=tmp_path, tensorboard=True, seeds=2, jobs=1, **STEADY).results) == 2
    assert capfd.readouterr().err.count("The training log ends here") == 1
