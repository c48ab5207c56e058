"""The output of `run --dry-run`, `status` and `bench`."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar, get_args

from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.results.costs import Estimate, Speeds
from rl_regimes.schemas.results.status import RunStatus, State, Status
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, duration, listing, size

T = TypeVar("T")

STATES = get_args(State)
MOST_LINES = 20
METHOD = (
    "These are estimates, scaled up from a few seconds of each algorithm on one task. They ignore progress saved in "
    "checkpoints, and assume that evaluation episodes are as long as in random play. A good policy's are often "
    "longer. A cohort is a group of runs that train together."
)


def render_estimate(estimate: Estimate, markup: Markup) -> str:
    headers = ["regime", "algorithm", "runs", "finished", "cohorts to train", "time", "memory", "results"]
    rows = [
        [
            *(cost.regime, cost.algorithm, f"{cost.runs:,}", f"{cost.finished:,}", f"{cost.cohorts:,}"),
            *(_about(duration, cost.seconds), _about(size, cost.memory_bytes), _about(size, cost.result_bytes)),
        ]
        for cost in estimate.costs
    ]
    grids = dict.fromkeys((cost.regime, cost.tasks, cost.seeds) for cost in estimate.costs)
    lines = [f"{regime}: {count(seeds, 'seed')} of {listing(tasks, most=60)}." for regime, tasks, seeds in grids]
    caveats = dict.fromkeys(f"{cost.algorithm}: {cost.caveat}." for cost in estimate.costs if cost.caveat)
    parts = [
        "\n".join(map(markup.paragraph, lines)),
        markup.table(headers, rows, right=headers[2:]) if rows else "",
        "\n".join(map(markup.bullet, caveats)),
        *map(markup.paragraph, _totals(estimate)),
    ]
    return "\n\n".join(filter(None, parts))


def _totals(estimate: Estimate) -> Iterator[str]:
    if not estimate.workers:
        yield "Nothing is left to train."
    elif any(cost.seconds for cost in estimate.costs):
        device = estimate.device
        on_device = f" and {size(estimate.device_bytes)} on the {device.kind}" if estimate.device_bytes else ""
        saved = f", and up to {size(estimate.checkpoint_bytes)} of checkpoints" if estimate.checkpoint_bytes else ""
        yield (
            f"With {count(estimate.workers, 'worker')} on the {device.kind} ({device.name}): about "
            f"{duration(estimate.seconds)}, {size(estimate.memory_bytes)} of memory{on_device}, "
            f"{size(estimate.result_bytes)} of results{saved}."
        )
        yield METHOD


def _about(describe: Callable[[T], str], figure: T | None) -> str:
    return "" if figure is None else f"~{describe(figure)}"


def render_status(status: Status, markup: Markup) -> str:
    if not status.runs:
        return "No run has started."
    counts = {
        key: Counter(run.state for run in runs)
        for key, runs in grouped(status.runs, lambda run: (run.regime, run.algorithm)).items()
    }
    rows = [[*key, *(f"{tally[state]:,}" if tally[state] else "" for state in STATES)] for key, tally in counts.items()]
    parts = [markup.table(["regime", "algorithm", *STATES], rows, right=STATES)]
    for state in ("running", "paused", "failed"):
        alike = grouped((run for run in status.runs if run.state == state), _line_key)
        lines = [_line(runs) for runs in alike.values()]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES:] = [f"and {len(lines) - MOST_LINES:,} more, which --format json lists."]
        if lines:
            parts.append("\n".join([markup.heading(state.capitalize()), *map(markup.bullet, lines)]))
    done = sum(run.state == "done" for run in status.runs)
    return "\n\n".join([*parts, f"{done:,} of {count(len(status.runs), 'run')} done."])


def _line_key(run: RunStatus) -> tuple[object, ...]:
    """Return a key that is equal for runs which differ only in their seeds, and so share a line."""
    return run.regime, run.algorithm, run.task, run.steps, run.host, run.cause


def _line(runs: list[RunStatus]) -> str:
    run, seeds = runs[0], listing(each.seed for each in runs)
    name = f"{run.algorithm} in {run.regime} on {run.task}, seed{'s' if len(runs) > 1 else ''} {seeds}"
    if run.state == "failed":
        return f"{name}: {run.cause} (see {run.log})"
    return f"{name}: step {run.steps:,} of {run.budget_steps:,}" + (f", on {run.host}" if run.host else "")


def render_speeds(speeds: Speeds, markup: Markup) -> str:
    single_rates = {speed.algorithm: speed.steps_per_second for speed in speeds.speeds if speed.cohort_size == 1}
    headers = ["algorithm", "cohort size", "steps/s", "updates/s", "against one run"]
    rows = [
        [
            speed.algorithm,
            str(speed.cohort_size),
            f"{rate:,.1f}",
            "" if speed.updates_per_second is None else f"{speed.updates_per_second:,.1f}",
            f"{rate / single_rate:.2f}x" if (single_rate := single_rates.get(speed.algorithm)) else "",
        ]
        for speed in speeds.speeds
        if (rate := speed.steps_per_second)
    ]
    left_out = [
        markup.bullet(f"{speed.algorithm} in a cohort of {speed.cohort_size} was not measured: {speed.not_measured}.")
        for speed in speeds.speeds
        if speed.not_measured
    ]
    title = (
        f"{speeds.task} in {speeds.regime}, measured with one worker on the {speeds.device.kind} "
        f"({speeds.device.name}). Rates include emulation, and are totals over a cohort "
        "(a group of runs that train together)."
    )
    table = markup.table(headers, rows, right=headers[1:]) if rows else ""
    return "\n\n".join(filter(None, [markup.paragraph(title), table, "\n".join(left_out)]))
