"""Writes a new plugin: a distribution with a working algorithm, its test and a study."""

import re
from importlib.metadata import distributions
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from rl_regimes.plugins.registry import RESERVED_ALGORITHM_NAMES, Registry
from rl_regimes.scaffolding.submission import write_new
from rl_regimes.schemas.files.manifest import PROTOCOL_VERSION
from rl_regimes.utils.errors import InputError, Problem, Problems
from rl_regimes.utils.files import reporting_write_errors
from rl_regimes.utils.text import spelling_key

NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
LONGEST_NAME = 40

TEMPLATES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "study.toml": "study.toml",
    "gitignore": ".gitignore",
    "hooks.py": "src/$package/__init__.py",
    "method.py": "src/$package/method.py",
    "test.py": "tests/test_$package.py",
}
"""The destination of each file in `templates`, by its name without the suffix .template."""


def write_plugin(name: str, folder: Path, registry: Registry) -> list[Path]:
    """Write the plugin into `folder`, and return the paths of its files relative to that folder."""
    # The prefix keeps a name such as `random` from hiding a module, or replacing a distribution.
    distribution = f"rl-regimes-{name.replace('_', '-')}"
    words = {"name": name, "distribution": distribution, "package": distribution.replace("-", "_")}
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise InputError(_invalid_name(name))
    problems = Problems()
    if cause := _name_conflict(registry, **words):
        problems.add(Problem(f"name {name}", cause, "choose another name."))
    with reporting_write_errors(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            cause = "this path already exists and is not an empty folder."
            problems.add(Problem(str(folder), cause, "name a new or empty folder with --out."))
        problems.raise_any()
        texts = {
            Template(place).substitute(words): _template(source).substitute(words, protocol=PROTOCOL_VERSION)
            for source, place in TEMPLATES.items()
        }
    write_new(folder, {place: text.encode() for place, text in texts.items()})
    return list(map(Path, texts))


def _template(name: str) -> Template:
    return Template(files("rl_regimes.scaffolding").joinpath("templates", f"{name}.template").read_text("utf-8"))


def _invalid_name(name: str) -> Problem:
    plain = "-".join(re.findall(r"[a-z0-9]+", name.lower()))
    example = plain if NAME.fullmatch(plain) and len(plain) <= LONGEST_NAME else "my-agent"
    cause = f"a name starts with a letter, and has up to {LONGEST_NAME} of a-z, 0-9 and single hyphens or underscores."
    return Problem(f"name {name!r:.60}", cause, f"use a name like {example}. To choose the folder, add --out.")


def _name_conflict(registry: Registry, *, name: str, distribution: str, package: str) -> str | None:
    if spelling_key(name) in RESERVED_ALGORITHM_NAMES:
        return "this name is reserved, because it has another meaning in studies and manifests."
    if holder := registry.algorithms.holder(name):
        return f"this name already means the algorithm {holder} ({registry.algorithms.providers[holder]})."
    if any(distributions(name=distribution)) or find_spec(package):
        return f"{distribution} is installed, and the new plugin would replace it."
    return None
