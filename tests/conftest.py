import json
import os
import sys
import sysconfig
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from rl_regimes.api import registration
from rl_regimes.cli import app

os.environ.setdefault("PJRT_NPROC", "1")  # Tests run side by side.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".jax_cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _without_the_users_plugins():
    """The README has its reader install one into .venv. Those that tests install lie elsewhere."""

    def elsewhere(group):
        own = Path(sysconfig.get_path("purelib")).resolve()
        return [each for each in entry_points(group=group) if Path(each.dist.locate_file("")).resolve() != own]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rl_regimes.plugins.registry.entry_points", elsewhere)
        registration.registry.cache_clear()
        yield


@pytest.fixture
def regimes():
    """The command, in this process. An exception that would be a traceback fails the test."""
    return lambda *words: CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def registry():
    """A registry that the test may add plugins to."""
    registration.registry.cache_clear()
    yield registration.registry()
    registration.registry.cache_clear()


@pytest.fixture
def scratch(tmp_path, monkeypatch, registry):
    """A folder for modules, which are forgotten afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def readers_folder(scratch, monkeypatch):
    """The current folder, from which modules can be imported, as it is for a reader of the manual."""
    monkeypatch.chdir(scratch)
    monkeypatch.syspath_prepend(scratch)


@pytest.fixture(scope="session")
def published():
    """Published per-run scores, which are not part of this repository. See CONTRIBUTING.md."""
    folder = Path(os.environ.get("RL_REGIMES_PUBLISHED_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "expected.csv").exists():
        pytest.skip(f"the published Atari scores are not in {folder}; CONTRIBUTING.md describes them")
    return folder


@pytest.fixture
def install(scratch, monkeypatch):
    """Lays out a distribution as pip does. Each keyword is an entry point, with its module's source."""

    def lay_out(name, version, editable=False, **plugins):
        site, stem = scratch / "site", name.replace("-", "_")
        (info := site / f"{stem}-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (info / "direct_url.json").write_text(json.dumps({"url": site.as_uri(), "dir_info": {"editable": editable}}))
        points = [f"{point} = {stem}_{point}" for point in plugins]
        (info / "entry_points.txt").write_text("\n".join(["[rl_regimes]", *points]))
        for point, source in plugins.items():
            (site / f"{stem}_{point}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        registration.registry.cache_clear()
        return site

    return lay_out
