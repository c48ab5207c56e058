"""`--plugin` is accepted at every level of the command line."""

import pytest
import typer
from builders import declared
from typer.testing import CliRunner

from rl_regimes.cli import _add_plugin_option, app
from rl_regimes.cli.common import plugin_arguments

METRIC = """
from rl_regimes.plugins import Metric, hookimpl

@hookimpl
def regimes_metrics():
    return [Metric("{0}", "The worst task.", lambda scores: scores.task_means.min(axis=-1))]
"""


def commands(command, words=()):
    yield " ".join(words), command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, (*words, name))


COMMANDS = dict(commands(typer.main.get_command(app)))


def metric_plugin(folder, name):
    (path := folder / f"{name}_plugin.py").write_text(METRIC.format(name))
    return str(path)


def test_the_commands_are_found():
    assert {"", "import", "init", "analyze", "analyze ranks", "theory regret"} <= set(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_loads_a_plugin_named_after_it(regimes, scratch, name):
    assert sum("--plugin" in parameter.opts for parameter in COMMANDS[name].params) == 1
    absent = scratch / "absent.py"
    result = regimes(*name.split(), "--plugin", absent)
    assert (result.exit_code, str(absent) in result.stderr, "Usage:" in result.stderr) == (2, True, False), (
        result.stderr
    )


@pytest.mark.parametrize("place", range(4))
def test_a_plugin_is_loaded_before_the_command_runs(regimes, scratch, place):
    words = ["analyze", "ranks", declared().write(scratch / "submission"), "--metric", "worst", "--resamples", 100]
    assert regimes(*words).exit_code == 2
    words[place:place] = "--plugin", metric_plugin(scratch, "worst")
    result = regimes(*words)
    assert (result.exit_code, "worst" in result.stdout) == (0, True), result.stderr


def test_a_group_keeps_its_help(regimes):
    for words in (["analyze"], ["theory"], []):
        assert "Commands:" in regimes(*words).output
    assert "Exit status" in regimes("--help").stdout


def test_a_command_can_read_the_plugins_of_every_level_in_order(scratch):
    root, group, seen = typer.Typer(), typer.Typer(), []
    root.add_typer(group, name="group")

    @group.command()
    def plain(context: typer.Context):
        seen.append(plugin_arguments(context))

    _add_plugin_option(root)
    a, b, c, d = (metric_plugin(scratch, metric) for metric in "abcd")
    for words in (["--plugin", a, "group", "--plugin", b, "plain", "--plugin", c, "--plugin", d], ["group", "plain"]):
        assert CliRunner().invoke(root, words, catch_exceptions=False).exit_code == 0
    assert seen == [[a, b, c, d], []]
