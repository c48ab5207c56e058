from pathlib import Path
from typing import Annotated

import typer

from rl_regimes import api, running
from rl_regimes.cli.common import (
    EXIT_BY_VERDICT,
    DeviceOption,
    Format,
    JobsOption,
    reporting_errors,
    reporting_interrupts,
    show,
)
from rl_regimes.reports.boards import render_leaderboard
from rl_regimes.reports.verdict import render_report

SEEDS = 3


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the submission.")] = Path("demo-results"),
    device: DeviceOption = "auto",
    jobs: JobsOption = None,
) -> None:
    """Train the seven baselines in both control regimes, check and rank them, and build their site."""
    with reporting_errors(), reporting_interrupts():
        submission = running.run(
            out=out, regimes=["control-low", "control-high"], seeds=SEEDS, jobs=jobs, device=device
        )
        report, boards = api.check(submission), api.leaderboard(submission)
        front_page = api.site(submission, out=out / "site", title="The seven baselines on classic control")
    show(report, render_report, Format.TEXT)
    typer.echo()
    show(boards, render_leaderboard, Format.TEXT)
    typer.echo(f"\nOpen the site: {front_page.resolve().as_uri()}")
    raise typer.Exit(EXIT_BY_VERDICT[report.verdict])
