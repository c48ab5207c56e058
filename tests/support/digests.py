"""A plugin whose every action depends on all that it has seen, so that any slip in a resume shows. It needs no JAX."""

import json
import os
import time
import zlib
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from rl_regimes.plugins import Algorithm, Capacity, Resources, hookimpl, this_cpu

LEDGER = "DIGESTS_LEDGER"
"""The variable that names a file in which each new agent writes a line."""


class Settings(BaseModel, extra="forbid"):
    step_seconds: float = 0
    bytes_per_run: int = 0


class Digest:
    def __init__(self, training, seeds):
        self.actions, self.pause, self.digests = training.task.actions, training.settings.step_seconds, list(seeds)
        if ledger := os.environ.get(LEDGER):
            with Path(ledger).open("a") as file:
                print(*seeds, file=file)

    def start(self, *seen):
        for run, digest in enumerate(self.digests):
            self.digests[run] = zlib.crc32(b"".join(each[run].tobytes() for each in seen), digest)
        return np.array(self.digests) % self.actions

    def step(self, feedback):
        time.sleep(self.pause)
        return self.start(*feedback)

    def policy(self):
        digests = list(self.digests)
        return lambda observations: np.array(
            [
                [zlib.crc32(each, digest) % self.actions for each in own]
                for own, digest in zip(observations, digests, strict=True)
            ]
        )

    def metrics(self):
        return {"runs": np.full(len(self.digests), len(self.digests))}

    def capacity(self):
        return Capacity(parameters=1, representation="other", description="a checksum", updates_per_step=0.5)

    def save(self, file):
        file.write(json.dumps(self.digests).encode())

    def restore(self, file):
        self.digests = json.load(file)


class Factory:
    agent = Digest

    def settings(self, regime):
        return Settings()

    def resources(self, training):
        return Resources(this_cpu(), max_cohort=2, host_bytes_per_run=training.settings.bytes_per_run)


@hookimpl
def regimes_algorithms():
    return [Algorithm("digest", "A checksum of its past", Factory, builds_on="dqn")]
