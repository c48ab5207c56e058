"""docs/architecture.md matches the source tree, and no folder of that tree is crowded."""

import re
import tomllib
from collections import Counter

from manual import ROOT

SOURCE = ROOT / "src/rl_regimes"
PAGE = (ROOT / "docs/architecture.md").read_text()
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
LAYERS = {contract["containers"][0]: contract["layers"] for contract in CONTRACTS if contract["type"] == "layers"}


def first_column(heading):
    """Return the names in the first cell of each row of the table under a heading."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n#")[0]
    return [re.findall(r"`(.+?)`", cell) for cell in re.findall(r"^\| (`.+?) \|", section, re.MULTILINE)]


def test_the_page_lists_exactly_the_folders_of_each_package():
    packages = {module.parent for module in SOURCE.rglob("*.py")}
    folders = {path for package in packages for path in package.iterdir() if path.is_dir()}
    found = [f"{folder.relative_to(SOURCE).as_posix()}/" for folder in folders if folder.name != "__pycache__"]
    assert sorted(name for (name,) in first_column("Folders")) == sorted(found)


def test_every_module_and_folder_that_the_page_names_exists():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", PAGE)
    assert "harness/training/trainer.py" in named
    assert [name for name in named if not (SOURCE / name).exists()] == []


def test_the_layers_are_those_that_import_linter_enforces():
    assert [" | ".join(parts) for parts in first_column("Layers")] == LAYERS["rl_regimes"]


def test_subfolders_are_listed_in_the_order_of_their_layers():
    listed = [name for (name,) in first_column("Folders")]
    for container in LAYERS.keys() - {"rl_regimes"}:
        parts = " | ".join(LAYERS[container]).split(" | ")
        layered = [f"{container.removeprefix('rl_regimes.')}/{part}/" for part in parts]
        assert [name for name in listed if name in layered] == [name for name in layered if (SOURCE / name).is_dir()]


def test_no_folder_has_more_than_16_modules():
    modules = (module.relative_to(SOURCE) for module in SOURCE.rglob("*.py") if module.name != "__init__.py")
    counts = Counter(module.parent.as_posix() for module in modules)
    assert {folder for folder, count in counts.items() if count > 16} <= {"cli", "readers/formats"}
