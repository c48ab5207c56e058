"""No module imports itself through others, even inside a function or only for type checking."""

import graphlib

import grimp
import pytest


def import_cycle(package):
    """Return the modules of one cycle, with the first repeated at the end, or None."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_the_package_has_no_cycle_of_imports():
    assert import_cycle("rl_regimes") is None


@pytest.mark.parametrize("guard", ["if TYPE_CHECKING:", "def later():"])
def test_a_cycle_that_python_never_meets_at_import_is_found(tmp_path, monkeypatch, guard):
    package = tmp_path / "cyclic"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "first.py").write_text("from cyclic import second\n")
    (package / "second.py").write_text(f"from typing import TYPE_CHECKING\n{guard}\n    import cyclic.first\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(import_cycle("cyclic")) == {"cyclic.first", "cyclic.second"}
