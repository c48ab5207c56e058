import sys
from contextlib import redirect_stdout
from enum import StrEnum
from typing import Annotated

import typer

from rl_regimes.cli.common import EXIT_BY_VERDICT, reporting_errors
from rl_regimes.cli.key_values import SettingsOption, assigned
from rl_regimes.testing.contract import check_contract


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def check_plugin(
    algorithm: Annotated[str, typer.Argument(metavar="NAME", help="The algorithm's id.")],
    regime: Annotated[
        str, typer.Option(metavar="R", help="The regime whose tasks and settings to use. Use atari-100k for images.")
    ] = "control-low",
    task: Annotated[
        str | None, typer.Option(metavar="T", help="The task to train on. By default, the first of the regime's suite.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Steps to train for. By default, until a little after the policy first changes."
        ),
    ] = None,
    settings: SettingsOption = None,
    output: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.TEXT,
) -> None:
    """Train an algorithm briefly, and check that its runs repeat, resume and are not disturbed by evaluation."""
    with reporting_errors(), redirect_stdout(sys.stderr):  # Standard output is for results, whatever an agent prints.
        report = check_contract(algorithm, regime=regime, task=task, steps=steps, settings=assigned(settings))
    typer.echo(report.model_dump_json(indent=2) if output is Format.JSON else str(report))
    raise typer.Exit(EXIT_BY_VERDICT["compliant" if report.passed else "non_compliant"])
