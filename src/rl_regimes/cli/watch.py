from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.videos import film_episode
from rl_regimes.cli.common import PluginsOption, reporting_errors
from rl_regimes.utils.text import count, printable


def watch(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A JSON file in a submission's runs folder.")],
    episode: Annotated[int, typer.Option(metavar="N", help="Which of the last evaluation, counted from 0.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .gif or an .mp4. By default a new GIF here, named after the run."),
    ] = None,
    plugins: PluginsOption = None,
) -> None:
    """Turn a stored evaluation episode into a GIF or a video."""
    with reporting_errors():
        film = film_episode(run, episode, out, progress=True)
    if film.difference:
        typer.echo(printable(f"The emulator may not be the run's: {film.difference}."), err=True)
    played = f"{film.run.algorithm} on {film.run.task}, seed {film.run.seed}, episode {episode}"
    result = f"{film.episode.score:.12g} in {count(film.episode.steps, 'step')}"
    typer.echo(printable(f"{film.path}: {played}. It replays to its stored score, {result}."))
