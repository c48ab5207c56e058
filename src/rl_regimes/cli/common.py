"""What the commands share: output formats, options and exit statuses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from pydantic import BaseModel

from rl_regimes.api import registration
from rl_regimes.harness.launch.job import StoppedError
from rl_regimes.harness.launch.study import RunFailedError
from rl_regimes.harness.planning.devices import DeviceChoice
from rl_regimes.reports.text.markup import MARKDOWN, TEXT, Markup
from rl_regimes.utils.errors import InputError

EXIT_BY_VERDICT = {"compliant": 0, "non_compliant": 1, "incomplete": 3}
EXIT_RUN_FAILED, EXIT_BAD_INPUT, EXIT_INTERRUPTED, EXIT_TERMINATED = 1, 2, 130, 143

Result = TypeVar("Result", bound=BaseModel)


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
SuiteOption = Annotated[str | None, typer.Option(metavar="S", help="A suite in place of the regime's default.")]
TasksOption = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="T", help="A task of a custom suite. Repeat it for more."),
]
ReferencesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--reference",
        metavar="PATH",
        help="The name of a pack to borrow baselines from, or a folder in which to look for pinned submissions.",
    ),
]
ProposesOption = Annotated[str | None, typer.Option(metavar="A", help="The algorithm that is proposed.")]
TableRegimeOption = Annotated[
    str | None, typer.Option("--regime", metavar="R", help="The regime of a table that names none.")
]
PathsArgument = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Submissions, score tables, packs or references.")
]
OneRegimeOption = Annotated[
    str | None,
    typer.Option("--regime", metavar="R", help="The one regime to show, and that of a table that names none."),
]
MetricOption = Annotated[str, typer.Option(metavar="M", help="median, mean, p20, iqm or optimality_gap.")]
TableOption = Annotated[str | None, typer.Option(metavar="NAME", help="Other human and random scores to normalise by.")]
SeedOption = Annotated[int, typer.Option(metavar="N", help="The bootstrap's seed.")]
ResamplesOption = Annotated[int, typer.Option(metavar="N", help="The bootstrap's draws.")]
DeviceOption = Annotated[
    DeviceChoice, typer.Option(help="What to train on. With auto, a GPU if the algorithm can use one, or else the CPU.")
]
JobsOption = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Worker processes. By default one for each core, or one for a GPU."),
]
ReplayJobsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes for the replay. By default one for each core.")
]


def _register(plugins: list[str] | None) -> list[str] | None:
    with reporting_errors():
        for plugin in plugins or ():
            registration.register(plugin)
    return plugins


PluginsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin", metavar="FILE", callback=_register, help="A plugin's .py file or module. Repeat for more."
    ),
]


def show(result: Result, render: Callable[[Result, Markup], str], output: Format) -> None:
    if output is Format.JSON:
        typer.echo(result.model_dump_json(indent=2))
    else:
        typer.echo(render(result, MARKDOWN if output is Format.MARKDOWN else TEXT))


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Bad input earns a message and an exit status. Tracebacks are for bugs."""
    try:
        yield
    except InputError as error:
        typer.echo(error.for_command_line(), err=True)
        raise typer.Exit(EXIT_BAD_INPUT) from None
    except RunFailedError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(EXIT_RUN_FAILED) from None


@contextmanager
def reporting_interrupts() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, StoppedError) as stop:
        typer.echo("Stopped. Finished runs are kept; the same command goes on from the checkpoints.", err=True)
        raise typer.Exit(EXIT_TERMINATED if isinstance(stop, StoppedError) else EXIT_INTERRUPTED) from None
