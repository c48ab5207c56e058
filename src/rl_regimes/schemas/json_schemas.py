"""Exports the file formats as JSON Schemas, for editors and for other implementations of the protocol."""

import json

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.files.benchmark_policy import BenchmarkPolicy
from rl_regimes.schemas.files.manifest import Manifest
from rl_regimes.schemas.files.run import FailedRun, Run
from rl_regimes.schemas.files.study import Study
from rl_regimes.schemas.results.report import Report

MODELS: dict[str, type[Model]] = {
    "manifest": Manifest,
    "study": Study,
    "policy": BenchmarkPolicy,
    "run": Run,
    "failure": FailedRun,
    "report": Report,
}


def json_schema(name: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **MODELS[name].model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"
