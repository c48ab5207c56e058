from pathlib import Path
from typing import Annotated

import typer

from rl_regimes.api import registration
from rl_regimes.cli.common import DeviceOption, Format, FormatOption, reporting_errors, show
from rl_regimes.cli.key_values import SettingsOption, assigned
from rl_regimes.harness.planning.devices import device_problems, unused_card_warning
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.harness.profiling.bench import bench as measure
from rl_regimes.readers.study import read_study
from rl_regimes.reports.text.operations import render_speeds
from rl_regimes.utils.errors import InputError, Problem
from rl_regimes.utils.files import atomic_write


def bench(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the JSON.")] = Path("bench.json"),
    algorithms: Annotated[
        list[str] | None,
        typer.Option(
            "--algorithm", metavar="A", help="An algorithm to time; repeatable. By default, all seven baselines."
        ),
    ] = None,
    regime: Annotated[str, typer.Option(metavar="R", help="The regime whose settings to use.")] = "atari-100k",
    task: Annotated[
        str | None, typer.Option(metavar="T", help="The task to train on. By default pong, or the regime's first task.")
    ] = None,
    sizes: Annotated[
        list[int] | None,
        typer.Option(
            "--cohort-size",
            min=1,
            max=1_000,
            metavar="N",
            help="A number of runs to train as one batch; repeatable. By default, sizes that suit the device.",
        ),
    ] = None,
    settings: SettingsOption = None,
    device: DeviceOption = "auto",
    minutes: Annotated[
        float,
        typer.Option(
            min=0, max=600, metavar="M", help="The time limit. Measurements that do not fit in it are skipped."
        ),
    ] = 7.5,
    output: FormatOption = Format.TEXT,
) -> None:
    """Measure steps per second for each algorithm and cohort size, on this machine's device."""
    with reporting_errors():
        if out.is_dir():
            raise InputError(Problem(str(out), "this path is a folder.", "give --out a file, such as bench.json."))
        known = registration.registry()
        tasks = known.suites[known.regimes.find(regime, "regime").suite].tasks
        task = task or ("pong" if "pong" in tasks else tasks[0])
        arguments = {"algorithms": algorithms, "regimes": [regime], "tasks": [task], "settings": assigned(settings)}
        plan = make_plan(read_study(None, arguments | {"seeds": 1}), known, device)
        if problems := device_problems(plan.cohorts, device):
            raise InputError(*problems)
        if warning := unused_card_warning(plan.cohorts, device):
            typer.echo(warning, err=True)
        with atomic_write(out) as file:  # Opened first, so that a bad path costs no measurement.
            speeds = measure(plan, sizes or (), minutes, device)
            if all(speed.not_measured for speed in speeds.speeds):
                cause = f"nothing was measured: {speeds.speeds[0].not_measured}."
                fix = f"correct that, and run the command again. {out} is unchanged."
                raise InputError(Problem("bench", cause, fix))
            file.write(f"{speeds.model_dump_json(indent=1)}\n".encode())
    show(speeds, render_speeds, output)
    typer.echo(f"Wrote {out}.", err=True)
