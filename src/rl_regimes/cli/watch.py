from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api.videos import write_video
from rl_regimes.cli.common import reporting_errors
from rl_regimes.utils.text import count, printable


def watch(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A JSON file in a submission's runs folder.")],
    episode: Annotated[
        int, typer.Option(metavar="N", help="Which episode of the run's last evaluation, counted from 0.")
    ] = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The .gif or .mp4 to write. By default, a new GIF named after the run."),
    ] = None,
) -> None:
    """Turn a stored evaluation episode into a GIF or a video."""
    with reporting_errors():
        video = write_video(run, episode, out, progress=True)
    if video.difference:
        typer.echo(printable(f"The emulator may differ from the run's: {video.difference}."), err=True)
    played = f"{video.run.algorithm} on {video.run.task}, seed {video.run.seed}, episode {episode}"
    result = f"{video.episode.score:.12g} in {count(video.episode.steps, 'step')}"
    typer.echo(printable(f"{video.path}: {played}. The episode replays to its stored score, {result}."))
