"""The `regimes` command. Each module parses, calls the library and prints."""

import codecs
import io
import json
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from rl_regimes.cli import analyze, theory
from rl_regimes.cli.bench import bench
from rl_regimes.cli.check import check
from rl_regimes.cli.check_plugin import check_plugin
from rl_regimes.cli.common import PluginsOption
from rl_regimes.cli.demo import demo
from rl_regimes.cli.explain import explain
from rl_regimes.cli.hash import print_hash
from rl_regimes.cli.importing import import_scores
from rl_regimes.cli.init import init
from rl_regimes.cli.leaderboard import leaderboard
from rl_regimes.cli.list import list_registered
from rl_regimes.cli.new_plugin import new_plugin
from rl_regimes.cli.packs import fetch, pack
from rl_regimes.cli.run import run
from rl_regimes.cli.status import status
from rl_regimes.cli.watch import watch

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo)
app.command()(run)
app.command()(status)
app.command()(check)
app.command()(leaderboard)
app.add_typer(analyze.app, name="analyze")
app.add_typer(theory.app, name="theory")
app.command()(watch)
app.command()(bench)
app.command()(init)
app.command("import")(import_scores)
app.command()(new_plugin)
app.command()(check_plugin)
app.command()(explain)
app.command()(pack)
app.command()(fetch)
app.command("hash")(print_hash)
app.command("list")(list_registered)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("rl-regimes"))
        raise typer.Exit


@app.callback()
def _regimes(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
    plugins: PluginsOption = None,
) -> None:
    """Train, check and rank deep RL algorithms across data regimes.

    Exit status: 0 done or compliant; 1 not compliant, or a run failed; 2 bad usage or unreadable input;
    3 no MUST rule failed, but one is unknown.
    """


def _escaped(error: UnicodeError) -> tuple[str, int]:
    """As JSON would escape it, so that `--format json` stays JSON."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def main() -> None:
    # A console's encoding, such as Windows's cp1252, may lack a character of ours or of the user's.
    codecs.register_error("regimes-escape", _escaped)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="regimes-escape")
    app(prog_name="regimes")
