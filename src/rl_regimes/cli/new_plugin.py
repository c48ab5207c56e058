import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.registration import registry
from rl_regimes.cli.common import reporting_errors
from rl_regimes.scaffolding.plugin import write_plugin
from rl_regimes.utils.text import printable


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new algorithm's id, such as my-agent.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new or empty folder. By default NAME.")] = None,
) -> None:
    """Write an installable plugin: a working algorithm, its test, and a study that borrows the baselines."""
    folder = out or Path(name)
    with reporting_errors():
        written = write_plugin(name, folder, registry())
    pip, regimes = _command("pip", "pip"), _command("regimes", "rl_regimes")
    lines = [
        f"Wrote {folder}:",
        *(f"  {path}" for path in written),
        "Next:",
        f"  cd {shlex.quote(str(folder.absolute() if str(folder).startswith('-') else folder))}",
        f"  {pip} install -e .",
        f"  {regimes} check-plugin {name}",
        f"  {regimes} run study.toml --out results",
        f"  {regimes} check results",
        f"  {regimes} leaderboard results",
    ]
    typer.echo("\n".join(map(printable, lines)))


def _command(name: str, module: str) -> str:
    """What reaches this environment, which may not be the one on PATH."""
    found = shutil.which(name)
    on_path = found and Path(found).parent == Path(sys.executable).parent
    return name if on_path else f"{shlex.quote(sys.executable)} -m {module}"
