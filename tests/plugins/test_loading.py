"""Plugins that are not packaged: files, and objects from a script or a notebook."""

import hashlib
import json
import os
import sys
import threading
from types import SimpleNamespace

import gymnasium
import pytest
from plugin_texts import AGENT, PLUGIN, TRIAL, TRIAL_FLAGS

import rl_regimes
from rl_regimes import InputError
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.plugins import Algorithm, hookimpl
from rl_regimes.plugins.hook_calls import NoHooksError
from rl_regimes.readers.study import read_study
from rl_regimes.schemas.files.run import unpack_actions


def written(folder, text=PLUGIN, name="my_agent.py"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def cell(text):
    """As a notebook runs it: in a `__main__` that has no file."""
    names = {"__name__": "__main__"}
    exec(compile(text, f"<cell {hash(text)}>", "exec"), names)
    return SimpleNamespace(**names)


def runs(folder):
    return [result.run for result in rl_regimes.load(folder).results]


def played(run):
    return set(unpack_actions(run.evaluations[-1].episodes[0].actions))


def version_of(algorithm, registry):
    rl_regimes.register(algorithm)
    return registry.origin(registry.algorithms, "pusher").version


def test_a_file_trains_in_two_workers_and_its_runs_record_it(regimes, scratch):
    written(scratch / "two words", "ACTION = 1", "neighbour.py")
    path = written(scratch / "two words", PLUGIN.replace("ACTION = 0", "from neighbour import ACTION; print('hello')"))
    flags = ["--algorithm", "pusher", "--plugin", path, "--seeds", 4, "--jobs", 2, "--out", scratch / "out"]
    result = regimes("run", *flags, *TRIAL_FLAGS)
    assert (result.exit_code, "hello" in result.stdout) == (0, False)
    assert [played(run) for run in runs(scratch / "out")] == [{1}] * 4
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    assert {str(run.providers["algorithm"]) for run in runs(scratch / "out")} == {f"my_agent.py {digest}"}
    assert f"my_agent.py {digest}" in regimes("--plugin", path, "list", "algorithms").stdout


def test_a_notebooks_algorithm_trains_in_two_workers_and_an_edit_is_noticed(tmp_path, registry, capsys):
    rl_regimes.run(algorithms=cell(AGENT).PUSHER, out=tmp_path, seeds=4, jobs=2, **TRIAL)
    assert [played(run) for run in runs(tmp_path)] == [{0}] * 4
    assert "pusher" not in registry.algorithms
    for text, warned in ((f"# moved down\n{AGENT}", False), (AGENT.replace("ACTION = 0", "ACTION = 1"), True)):
        rl_regimes.run(algorithms=cell(text).PUSHER, out=tmp_path, seeds=4, **TRIAL | {"progress": True})
        assert ("this folder keeps 4 runs of it" in capsys.readouterr().err) == warned


@pytest.mark.parametrize(("old", "new"), [("* 2", "* 3"), ("* 2", "+ 2"), ("np.full", "np.ones"), ("= 0\n", "= 1\n")])
def test_a_notebooks_code_is_known_by_what_it_does(registry, old, new):
    assert version_of(cell(AGENT).PUSHER, registry) == version_of(cell(f"\n\n{AGENT}").PUSHER, registry)
    assert version_of(cell(AGENT).PUSHER, registry) != version_of(cell(AGENT.replace(old, new)).PUSHER, registry)


def test_an_object_from_a_module_is_known_by_that_modules_source(scratch, registry):
    sys.path.append(str(written(scratch).parent))
    from my_agent import PUSHER

    before = version_of(PUSHER, registry)
    written(scratch, PLUGIN.replace("ACTION = 0", "ACTION = 1"))
    assert version_of(PUSHER, registry) != before


def test_what_cannot_reach_a_worker_is_refused_before_anything_is_written(tmp_path, registry):
    factory, lock = cell(AGENT).Factory, threading.Lock()
    holder = Algorithm("holder", "Holds a lock", lambda: lock and factory())
    with pytest.raises(
        InputError, match=r"holder: the object cannot be pickled to be sent to a worker process: .*lock"
    ):
        rl_regimes.run(algorithms=holder, out=tmp_path / "out", **TRIAL)
    assert not (tmp_path / "out").exists()


def test_what_is_passed_must_be_algorithms_with_names_of_their_own(tmp_path, registry):
    first, second = cell(AGENT), cell(AGENT)
    for given, words in (
        ([first.Factory], "which is not an Algorithm"),
        ([first.PUSHER, second.PUSHER], "two different algorithms were passed with this name"),
        ([Algorithm("DDQN", "", first.Factory)], r"'DDQN' is taken \(built-in\)"),
        ([Algorithm(" ", "", first.Factory)], "is not a name"),
    ):
        with pytest.raises(InputError, match=words):
            rl_regimes.run(algorithms=given, out=tmp_path, **TRIAL)


def test_objects_of_one_class_are_separate_plugins_and_a_name_can_be_registered_again(registry):
    for name, summary in (("a", "first"), ("b", "first"), ("a", "second")):
        offered = [Algorithm(name, summary, dict)]
        rl_regimes.register(SimpleNamespace(regimes_algorithms=hookimpl(lambda offered=offered: offered)))
    assert (registry.algorithms["a"].summary, registry.algorithms["b"].summary) == ("second", "first")


def test_an_edited_file_is_not_trained_until_it_is_registered_again(scratch, registry):
    study = read_study(None, {"algorithms": ["pusher"], "regimes": ["control-low"]})
    rl_regimes.register(path := written(scratch))
    before = path.stat()
    written(scratch, PLUGIN.replace("Pushes one way", "Pushes two way"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # As Python's cache sees a quick edit.
    with pytest.raises(InputError, match="the plugin's source has changed since it was loaded"):
        make_plan(study, registry)
    rl_regimes.register(path)
    assert make_plan(study, registry).cohorts[0].algorithm.summary == "Pushes two way"


def test_a_module_is_named_as_in_an_import(regimes, scratch):
    sys.path.append(str(written(scratch).parent))
    assert "pusher" in regimes("list", "algorithms", "--plugin", "my_agent").stdout


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("my_agent.py", "\nimport no_such_thing", "No module named 'no_such_thing' (my_agent.py, line 2)"),
        ("my_agent.py", "def f(:", "SyntaxError"),
        ("my_agent.py", "import json\njson.loads('')", "(my_agent.py, line 2)"),
        ("my_agent.py", "raise SystemExit(0)", "SystemExit"),
        ("my_agent.py", AGENT, "the plugin has no hooks"),
        ("my_agent.py", PLUGIN.replace("_algorithms", "_algorithm"), "did you mean regimes_algorithms"),
        ("my_agent.py", PLUGIN.replace("@hookimpl", ""), "is not marked as a hook"),
        ("my_agent.py", PLUGIN.replace("@hookimpl\ndef regimes_algorithms", "def regimes_algoritms"), "did you mean"),
        ("my_agent.py", PLUGIN.replace("[PUSHER]", "PUSHER"), "return a list of Algorithm objects"),
        ("my_agent.py", PLUGIN.replace("return [PUSHER]", "[PUSHER]"), "regimes_algorithms returned None"),
        ("my_agent.py", PLUGIN.replace("[PUSHER]", "[PUSHER, PUSHER]"), "registers the algorithm 'pusher' twice"),
        ("my_agent.py", PLUGIN.replace('"pusher"', '"core"'), "another meaning"),
        ("json.py", PLUGIN, "there is another module named json"),
        ("__init__.py", PLUGIN, "part of a package"),
        ("v1.2.py", PLUGIN, "a dot in it"),
        ("my_agent.txt", PLUGIN, "no such Python file"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_by_name(regimes, scratch, name, text, words):
    result = regimes("list", "algorithms", "--plugin", written(scratch, text, name))
    assert result.exit_code == 2
    assert result.stderr.startswith("plugin ")
    assert name in result.stderr.splitlines()[0]
    assert words in result.stderr


def test_only_a_plugin_that_registers_a_gymnasium_id_may_have_no_hooks(scratch, registry):
    with pytest.raises(NoHooksError):
        rl_regimes.register(written(scratch, AGENT))
    registers = "import gymnasium\ngymnasium.register('Hookless-v0', 'nowhere:Env')\n"
    try:
        rl_regimes.register(written(scratch, registers))
        del gymnasium.registry["Hookless-v0"]
        with pytest.raises(InputError, match="is not marked as a hook") as raised:
            rl_regimes.register(written(scratch, registers + PLUGIN.replace("@hookimpl", "")))
        assert not isinstance(raised.value, NoHooksError)
    finally:
        gymnasium.registry.pop("Hookless-v0", None)


def test_check_plugin_takes_a_file(regimes, scratch):
    result = regimes("check-plugin", "pusher", "--plugin", written(scratch), "--steps", 5, "--format", "json")
    report = json.loads(result.stdout)
    assert report["provider"].startswith("my_agent.py ")
    assert [each["name"] for each in report["clauses"] if each["status"] == "fail"] == ["learning"]
