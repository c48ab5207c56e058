import shlex
from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.registration import registry
from rl_regimes.cli.common import ProposesOption, TableRegimeOption, reporting_errors
from rl_regimes.scaffolding.submission import start_submission
from rl_regimes.schemas.files.manifest import MANIFEST_NAME


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new submission's folder.")],
    scores: Annotated[
        Path | None, typer.Option("--from", metavar="TABLE", help="A score table to copy in and describe.")
    ] = None,
    regime: TableRegimeOption = None,
    proposes: ProposesOption = None,
) -> None:
    """Start a submission with a commented manifest, filled in from a score table if you give one."""
    with reporting_errors():
        start_submission(folder, scores, registry(), regime=regime, proposes=proposes)
    typer.echo(f"Wrote {folder / MANIFEST_NAME}. Fill in its commented lines, then:")
    typer.echo(f"  regimes check {shlex.quote(str(folder))}")
