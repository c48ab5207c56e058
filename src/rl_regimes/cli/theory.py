from typing import Annotated

import typer

from rl_regimes import theory
from rl_regimes.cli.common import Format, FormatOption, reporting_errors, show
from rl_regimes.cli.plotting import PlotOption, write_figure
from rl_regimes.reports.text.theory import render_construction, render_counterexample, render_regret, render_samples
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.text import count

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Compute the paper's bounds and constructions for given numbers."
)

HorizonOption = Annotated[int, typer.Option(metavar="H", help="Steps in an episode. It scales every bound alike.")]


@app.command()
def regret(
    dimensions: Annotated[
        list[float],
        typer.Option("--dimension", metavar="D", help="A function approximator's dimension. Repeat it for each."),
    ],
    errors: Annotated[
        list[float],
        typer.Option("--bellman-error", metavar="I", help="A Bellman error. Give one for each --dimension."),
    ],
    episodes: Annotated[
        list[float] | None,
        typer.Option(metavar="K", help="An episode count at which to give the bounds. Repeat it for more."),
    ] = None,
    horizon: HorizonOption = 1,
    output: FormatOption = Format.TEXT,
    plot: PlotOption = None,
) -> None:
    """Theorem 3.1: regret bounds, and where they cross."""
    with reporting_errors():
        if len(dimensions) != len(errors):
            cause = f"found {count(len(errors), 'Bellman error')} for {count(len(dimensions), 'dimension')}."
            raise InputError(Problem("--bellman-error", cause, "give one --bellman-error for each --dimension."))
        found = theory.regret(zip(dimensions, errors, strict=True), horizon=horizon, episodes=episodes or ())
    show(found, render_regret, output)
    write_figure(found, plot)


@app.command()
def construction(
    dimension: Annotated[float, typer.Option(metavar="D", help="The first approximator's dimension, d_alpha.")] = 100,
    epsilon: Annotated[float, typer.Option(metavar="E", help="How much smaller and coarser the second is.")] = 0.5,
    horizon: HorizonOption = 1,
    output: FormatOption = Format.TEXT,
    plot: PlotOption = None,
) -> None:
    """Theorem 3.2: two approximators whose ranking reverses with the data."""
    with reporting_errors():
        found = theory.construction(dimension, epsilon, horizon=horizon)
    show(found, render_construction, output)
    write_figure(found, plot)


@app.command()
def counterexample(
    epsilon: Annotated[float, typer.Option(metavar="E", help="The gap between the two actions' values.")] = 0.1,
    output: FormatOption = Format.TEXT,
    plot: PlotOption = None,
) -> None:
    """Proposition 4.1: a small error in a distribution that picks the wrong action."""
    with reporting_errors():
        found = theory.counterexample(epsilon)
    show(found, render_counterexample, output)
    write_figure(found, plot)


@app.command()
def samples(
    epsilon: Annotated[float, typer.Option(metavar="E", help="The error allowed, in total variation.")] = 0.1,
    atoms: Annotated[int, typer.Option(metavar="K", help="The size of a fixed support.")] = 51,
    quantiles: Annotated[int, typer.Option(metavar="N", help="The size of a learnt support.")] = 200,
    output: FormatOption = Format.TEXT,
    plot: PlotOption = None,
) -> None:
    """Section 4: the samples needed to learn a distribution of returns."""
    with reporting_errors():
        found = theory.samples(epsilon, atoms=atoms, quantiles=quantiles)
    show(found, render_samples, output)
    write_figure(found, plot)
