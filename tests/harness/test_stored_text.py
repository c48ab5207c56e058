"""English that is written into checkpoints and runs, and later compared or shown. Rewording it changes a format.

The expected strings are those that earlier releases wrote. Never edit them to make a test pass.
"""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import digests
import pytest
import toys
from loans import TOY, complete, stored

import rl_regimes
from rl_regimes.harness.cohort import cohort_name
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.training.observations import format_of
from rl_regimes.harness.training.trainer import Trainer
from rl_regimes.plugins import Device, ObservationFormat, Resources
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.files.run import Provider

STORED = Path(__file__).parents[1] / "stored"
RELEASED = {"algorithm": Provider(distribution="rl-regimes", version="0.1.0")}
EPYC = Device(kind="cpu", name="AMD EPYC")


@pytest.fixture
def planned(registry):
    registry.register(toys, "toys")
    registry.register(digests, "digests")

    def cohort(regime="toy-low", task="short"):
        study = read_study(None, {"algorithms": ["digest"], "regimes": [regime], "tasks": [task], "seeds": 1})
        return replace(make_plan(study, registry).cohorts[0], providers=RELEASED, resources=Resources(EPYC))

    return cohort


@pytest.mark.parametrize(
    ("folder", "arithmetic"),
    [
        ("checkpoint-1", {"matmul_precision": "float32"}),
        ("checkpoint-1-minatar", {"matmul_precision": "float32", "convolution_method": "blocks"}),
    ],
)
def test_a_checkpoint_describes_the_code_and_the_device_as_stored_ones_do(planned, folder, arithmetic):
    (path,) = (STORED / folder).glob("work/checkpoints/*/*.zip")
    with zipfile.ZipFile(path) as archive:
        written = json.loads(archive.read("progress.json"))["means"]
    cohort = replace(planned(), resources=Resources(EPYC, arithmetic=arithmetic))
    assert written.startswith("rl-regimes 0.1.0 on the cpu (AMD EPYC), matmul_precision=float32")
    assert Trainer(cohort).start().progress(()).means == written


def test_a_run_records_each_earlier_device(planned):
    trainer = Trainer(cohort := planned()).start()
    for name in ("H100", "H200"):
        trainer.step()
        moved = replace(cohort, resources=Resources(Device(kind="gpu", name=name), arithmetic={"a": "b"}))
        trainer = Trainer(moved).restore(trainer.progress(()))
    earlier = (
        "to step 1, rl-regimes 0.1.0 on the cpu (AMD EPYC)",
        "to step 2, rl-regimes 0.1.0 on the gpu (H100), a=b",
    )
    assert trainer.progress(()).earlier_means == earlier
    (run,) = trainer.finish()
    assert run.arithmetic == {"a": "b", "resumed_from": f"{earlier[0]}; {earlier[1]}"}


def test_a_run_records_that_its_cohort_was_halved(planned):
    (run,) = Trainer(replace(planned(), halved_from=1200)).start().finish()
    assert run.arithmetic == {"halved_from": "a cohort of 1200 that ran out of device memory"}


@pytest.mark.parametrize(
    ("where", "asked", "written"),
    [
        ((), None, None),
        ((), ObservationFormat(stack=1), "a stack of 1 observation"),
        ((), ObservationFormat(stack=3), "a stack of 3 observations"),
        (("atari-100k", "pong"), ObservationFormat(size=84), None),
        (("atari-100k", "pong"), ObservationFormat(size=(64, 48)), "64x48 grey, 4 frames, channels first"),
        (
            ("atari-100k", "pong"),
            ObservationFormat(colour=True, stack=1, channels="last"),
            "84x84 colour, 1 frame, channels last",
        ),
    ],
)
def test_a_run_describes_its_observation_format(planned, monkeypatch, where, asked, written):
    cohort = planned(*where)
    monkeypatch.setattr(digests.Factory, "observation", lambda *_: asked, raising=False)
    assert format_of(cohort) == written


@pytest.mark.usefixtures("planned")
def test_a_run_made_with_lend_names_its_providers(tmp_path):
    notebook_cell = compile("lent = rl_regimes.lend('mine', out=out, **TOY)", "<cell>", "exec")
    exec(notebook_cell, names := {"rl_regimes": rl_regimes, "out": tmp_path, "TOY": TOY})
    complete(names["lent"])
    providers = stored(tmp_path)[0]["providers"]
    assert providers["loop"] == providers["algorithm"] == {"distribution": "passed to lend", "version": None}


def test_a_cohorts_files_are_named_as_stored_ones_are(planned):
    (folder,) = STORED.glob("checkpoint-1/work/checkpoints/*")
    changes = {"regime": "control-low-trial-300x2", "algorithm": "prioritized", "runs": (("CartPole-v1", 0),)}
    assert cohort_name(planned().record.model_copy(update=changes)) == folder.name
