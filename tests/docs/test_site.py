"""The documentation site's settings and hooks, on a small repository. `make docs` builds the real one."""

import subprocess
import sys

import pytest
from manual import ROOT

pytestmark = pytest.mark.slow

FUNCTION = 'def rule(name):\n    """Make a rule.\n\n    Args:\n        name: The permanent id.\n    """\n'
FILES = {
    "mkdocs.yml": f"INHERIT: {ROOT}/mkdocs.yml\nhooks: [{ROOT}/scripts/docs_site.py]\nwatch: []\n"
    "nav: [docs/index.md, docs/api.md, api/tiny.md, README.md]",
    "README.md": "# Overview\n\n## Limits\n\nZebras.\n",
    "docs/index.md": "# Home\n\n[Limits](../README.md#limits), [a file](../src/tiny/rule.py) and [a folder](../data).",
    "docs/api.md": "# API\n\n## `tiny`\n\n- Rules: `rule`\n",
    "data/scores.csv": "giraffe,1\n",
    # The function has the name of the submodule that defines it.
    "src/tiny/__init__.py": 'from tiny.rule import rule\n\n__all__ = ["rule"]\n',
    "src/tiny/rule.py": FUNCTION,
}


def build(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return subprocess.run([sys.executable, "-m", "mkdocs", "build"], cwd=folder, capture_output=True, text=True)


def test_linked_pages_files_and_folders_join_the_site_and_names_link_to_their_docstrings(tmp_path):
    done = build(tmp_path, FILES)
    assert done.returncode == 0, done.stderr
    site = tmp_path / "build/docs"
    for address in ("overview.html#limits", "source/src/tiny/rule.py.html", "source/data.html"):
        assert f'href="{address}"' in (site / "index.html").read_text()
    assert "giraffe" in (site / "source/data/scores.csv.html").read_text()
    assert 'href="../api/tiny.html#tiny.rule.rule"' in (site / "docs/api.html").read_text()
    searched = (site / "search/search_index.json").read_text()
    assert [word in searched for word in ("Zebras", "The permanent id", "giraffe")] == [True, True, False]


def test_each_kind_of_fault_is_a_warning_that_fails_the_build(tmp_path):
    faults = {
        "docs/index.md": "# Home\n\n[Anchor](../README.md#speed), [file](../src/gone.py) and [folder](../gone).",
        "docs/unlisted.md": "# Unlisted\n",
        "src/tiny/rule.py": FUNCTION.replace("name:", "title:"),
    }
    done = build(tmp_path, FILES | faults)
    assert done.returncode == 1
    for fragment in ("'#speed'", "'../src/gone.py'", "'../gone'", "docs/unlisted.md", "Parameter 'title'"):
        assert fragment in done.stderr
    assert "Aborted with 5 warnings in strict mode" in done.stdout + done.stderr
