"""Reads the policy file in which a benchmark's maintainer sets extra requirements for submissions."""

from pathlib import Path

from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.files import read_toml
from rl_regimes.schemas.base import parse
from rl_regimes.schemas.files.benchmark_policy import EVERY_WARNING, BenchmarkPolicy
from rl_regimes.utils.errors import Problems


def read_policy(path: Path, registry: Registry) -> BenchmarkPolicy:
    """Read a policy, and refuse unknown rules, regimes and suites, because a typo would silently require nothing."""
    policy, problems = parse(BenchmarkPolicy, read_toml(path), str(path)), Problems()
    for name in policy.must_pass:
        if name != EVERY_WARNING:
            with problems.gathered():
                registry.rules.find(name, f"{path}: must_pass")
    for name, required in policy.regimes.items():
        with problems.gathered():
            regime = registry.regimes.find(name, f"{path}: regimes.{name}")
            registry.choose_suite(regime.family, required.suite or regime.suite, where=f"{path}: regimes.{name}.suite")
    problems.raise_any()
    return policy.model_copy(update={"title": policy.title or str(path)})
