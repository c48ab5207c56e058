from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.packs import fetch_pack, make_pack
from rl_regimes.cli.common import Format, ReplayJobsOption, reporting_errors, show
from rl_regimes.reports.text.check import render_report
from rl_regimes.utils.text import listing, printable


def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `regimes run` wrote.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The pack's name. By default the folder's name.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The archive to write. By default NAME.zip.")] = None,
    jobs: ReplayJobsOption = None,
) -> None:
    """Check a submission of baselines, replay all of its episodes, and archive it for others to borrow."""
    with reporting_errors():
        packed = make_pack(folder, name, out, jobs)
    show(packed.report, render_report, Format.TEXT)
    if packed.faults:
        rules = listing(dict.fromkeys(finding.rule for finding in packed.faults))
        typer.echo(f"\nNo archive was written, because the runs must first pass {rules}.", err=True)
        raise typer.Exit(1)
    typer.echo(printable(f"Wrote the pack {packed.pack.name} to {packed.archive}. Once it is at a URL, others run:"))
    typer.echo(f"  regimes fetch URL --sha256 {packed.pack.sha256}")


def fetch(
    url: Annotated[str, typer.Argument(metavar="URL", help="The URL of an archive that `regimes pack` wrote.")],
    sha256: Annotated[str, typer.Option("--sha256", metavar="HASH", help="The hash that `regimes pack` printed.")],
) -> None:
    """Download another lab's pack into your cache. No other command reaches the network."""
    with reporting_errors():
        fetched = fetch_pack(url, sha256)
    typer.echo(printable(f"The pack {fetched.name} is in {fetched.folder}."))
    typer.echo(f'Borrow it with --reference {fetched.name}, or with references = ["{fetched.name}"] in a study.')
