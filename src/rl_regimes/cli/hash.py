from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.loading import pack_named
from rl_regimes.cli.common import reporting_errors
from rl_regimes.readers.submissions.contents import submission_hash


def print_hash(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A submission's folder, or a pack.")],
) -> None:
    """Print the hash by which another submission can borrow this one's runs."""
    with reporting_errors():
        digest = submission_hash(pack.folder if (pack := pack_named(folder)) else folder)
    typer.echo(digest)
    typer.echo(f'In a manifest: references = [{{ sha256 = "{digest}" }}]', err=True)
