import json

import pytest

from rl_regimes.api import registration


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
