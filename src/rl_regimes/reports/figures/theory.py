"""The figures of `theory`: regret curves, the counterexample and the sample bounds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rl_regimes.reports.colours import colour_of
from rl_regimes.reports.figures.page import (
    Block,
    lay_out,
    log_ticks,
    name_rows,
    number_ticks,
    rows_height,
    write_in_row,
)
from rl_regimes.reports.figures.styles import INK, EntryStyle
from rl_regimes.reports.text.theory import CAVEAT, LOWER_BOUND_CAVEAT, quantity
from rl_regimes.schemas.definitions.metric import Floats
from rl_regimes.schemas.results.theory import Construction, Counterexample, RegretBounds, SampleBounds

# Approximators are not algorithms. They borrow the palette, from its most distinct colours on.
PALETTE = tuple(map(colour_of, ("dueling", "qr-dqn", "prioritized", "iqn", "c51", "double-q", "dqn")))
POINTS = 200


def draw_regret(result: RegretBounds) -> Figure:
    """Draw the bounds before the first crossing and after the last, as in the paper's Figure 1, and on log scales."""
    crossings = [each.episodes for each in result.crossovers]
    names = [f"d = {each.dimension:.6g}, I = {each.bellman_error:.6g}" for each in result.approximators]
    title, thresholds = "Theorem 3.1", {}
    if isinstance(result, Construction):
        names = [f"{letter}: {name}" for letter, name in zip(("alpha", "beta"), names, strict=True)]
        title = f"Theorem 3.2 at ε = {result.epsilon:g}"
        thresholds = {"K low": result.episodes_low, "K high": result.episodes_high}
    figure, (panels,) = lay_out(
        [
            Block(
                f"{title}: the regret bound H (d √K + √d I K), with H = {result.horizon:,}", 3 if crossings else 1, 2.4
            )
        ],
        method=["Lower is better.", "A ring marks where two bounds cross." if crossings else "", CAVEAT],
        legend={name: _style(index).line for index, name in enumerate(names)},
    )
    if crossings:
        ends = {"Low data": max(crossings[0] / 4, 1), "High data": crossings[-1] * 25}
        for axes, (regime, end) in zip(panels, ends.items(), strict=False):
            _draw_bounds(axes, result, np.linspace(0, 1, POINTS) ** 2 * end)  # Denser where √K is steep.
            axes.set(title=regime, xlim=(0, end), ylim=(0, None))
            number_ticks(axes.xaxis)
            number_ticks(axes.yaxis, most=5)
    _draw_whole_span(panels[-1], result, thresholds)
    panels[0].set_ylabel("Regret bound")
    return figure


def _draw_whole_span(axes: Axes, result: RegretBounds, thresholds: dict[str, float]) -> None:
    named = [each.episodes for each in result.bounds] + [each.episodes for each in result.crossovers]
    _draw_bounds(axes, result, np.geomspace(max(1, min(named) / 10), max(named) * 10, POINTS))
    for each in result.crossovers:
        bound = result.approximators[each.lower_after].regret_bound(each.episodes, result.horizon)
        axes.plot(each.episodes, bound, "o", color="black", fillstyle="none", markersize=6, gid="crossover")
    # The bounds rise, so the top left and the bottom right are free.
    corners: tuple[dict[str, Any], ...] = (
        {"y": 0.99, "ha": "right", "va": "top"},
        {"y": 0.02, "ha": "left", "va": "bottom"},
    )
    for (text, episodes), corner in zip(thresholds.items(), corners, strict=False):
        axes.axvline(episodes, color=INK, linewidth=0.6, linestyle=":")
        axes.text(episodes, s=text, transform=axes.get_xaxis_transform(), size=6.5, rotation=90, **corner)
    axes.set(title="Log scales", xscale="log", yscale="log", xmargin=0)
    log_ticks(axes.xaxis)
    log_ticks(axes.yaxis)


def _draw_bounds(axes: Axes, result: RegretBounds, episodes: Floats) -> None:
    for index, each in enumerate(result.approximators):
        axes.plot(episodes, [each.regret_bound(k, result.horizon) for k in episodes], **_style(index).line)
    axes.set_xlabel("Episodes K")


def _style(index: int) -> EntryStyle:
    return EntryStyle(PALETTE[index % len(PALETTE)], index // len(PALETTE))


def draw_counterexample(result: Counterexample) -> Figure:
    cases = {
        "The better action": (result.better_action, PALETTE[0]),
        "The worse action": (result.worse_action, PALETTE[1]),
        "The better action, as learnt": (result.learnt, PALETTE[5]),
    }
    figure, (panels,) = lay_out(
        [Block(f"Proposition 4.1: an error of {result.epsilon:g} reverses two actions", len(cases), 2.1)],
        method=[
            f"The learnt distribution is {result.total_variation:.6g} from the true one in total variation.",
            "Its mean is below the worse action's, so a greedy policy takes the worse action.",
        ],
    )
    for axes, (title, (returns, colour)) in zip(panels, cases.items(), strict=True):
        bars = axes.bar(result.support, returns.probabilities, width=0.5, color=colour)
        axes.bar_label(bars, fmt="{:.10g}", size=7, padding=2)
        axes.plot([returns.mean] * 2, [0, 1.12], color=INK, linewidth=0.8, linestyle="--")
        axes.text(returns.mean, 1.14, f"mean {returns.mean:z.6g}", ha="center", size=7)
        axes.set(title=title, xlabel="Return", xticks=[-1, 0, 1], yticks=[0, 0.5, 1], xlim=(-1.6, 1.6), ylim=(0, 1.27))
    panels[0].set_ylabel("Probability")
    return figure


def draw_samples(result: SampleBounds) -> Figure:
    title = f"Section 4: samples to learn a distribution of returns to within {result.epsilon:g} in total variation"
    figure, ((axes,),) = lay_out([Block(title, 1, rows_height(4))], method=[LOWER_BOUND_CAVEAT, CAVEAT])
    fixed = axes.barh(0, result.fixed_support_bound, height=0.6, color=colour_of("c51"))
    axes.bar_label(fixed, [f"k / ε² = {quantity(result.fixed_support_bound)}"], padding=3)
    if result.unknown_support_lower_bound is None:
        write_in_row(axes, 1, "Proposition 4.2 allows no M here")
    else:
        learnt = axes.barh(1, result.unknown_support_lower_bound, height=0.6, color=colour_of("qr-dqn"))
        axes.bar_label(learnt, [f"at least M / ε² = {quantity(result.unknown_support_lower_bound)}"], padding=3)
    name_rows(axes, [f"{result.atoms:,} fixed atoms, as in C51", f"{result.quantiles:,} quantiles, as in QR-DQN"])
    axes.set(xlabel="Samples", xmargin=0.45)
    number_ticks(axes.xaxis, most=6)
    return figure
