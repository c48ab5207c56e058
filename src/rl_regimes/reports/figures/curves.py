"""Lines with bands: aggregate learning curves, the grid of tasks, and performance profiles."""

from collections.abc import Iterator, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rl_regimes.reports.figures import labels as words
from rl_regimes.reports.figures.page import Block, lay_out, number_ticks, width_for
from rl_regimes.reports.figures.styles import Look, looks_of
from rl_regimes.schemas.results.analyses import CurveAnalysis, CurveSection, ProfileAnalysis, Trace

TRAINING = {"step": "Agent steps", "frame": "Frames", "iteration": "Iterations"}


def draw_curves(analysis: CurveAnalysis) -> Figure:
    sections = analysis.sections
    traces = [trace for section in sections for each in section.curves.values() for trace in each]
    looks = looks_of((trace.algorithm for trace in traces), analysis.namesakes)
    blocks = [_block(section, per_task=analysis.per_task) for section in sections]
    figure, panels = lay_out(
        blocks,
        method=_method(traces, analysis),
        notes=words.notes_of(sections),
        legend={label: look.line for label, look in looks.items()},
        width=width_for(max(block.columns for block in blocks), 1.7),
    )
    for section, block, own in zip(sections, blocks, panels, strict=True):
        for index, (axes, (title, lines)) in enumerate(zip(own, section.curves.items(), strict=True)):
            _draw_traces(axes, lines, looks)
            axes.set_xlim(left=0)
            axes.set_title(words.name(title if analysis.per_task else words.metric_name(title)))
            if index >= block.panels - block.columns:
                axes.set_xlabel(TRAINING[section.unit])
            if index % block.columns == 0:
                axes.set_ylabel("Raw score" if analysis.per_task else "Normalised score")
    return figure


def _block(section: CurveSection, *, per_task: bool) -> Block:
    panels = len(section.curves)
    if not per_task:
        return Block(words.heading(section), panels, 2.1)
    title = f"{words.place(section)}: raw scores, averaged over runs"
    return Block(title, panels, 2.1 if panels <= 4 else 1.3, most_columns=4 if panels <= 28 else 6)


def draw_profile(analysis: ProfileAnalysis) -> Figure:
    sections = analysis.sections
    traces = [trace for section in sections for trace in section.curves]
    looks = looks_of((trace.algorithm for trace in traces), analysis.namesakes)
    figure, panels = lay_out(
        [Block(words.heading(section), int(bool(section.curves)), 2.7) for section in sections],
        method=["Tasks weigh the same.", *_method(traces, analysis)],
        notes=words.notes_of(sections),
        legend={label: look.line for label, look in looks.items()},
    )
    for section, own in zip(sections, panels, strict=True):
        for axes in own:
            _draw_traces(axes, section.curves, looks)
            axes.set(xlabel="Normalised score τ", ylabel="Share of runs above τ", ylim=(-0.02, 1.02))
            number_ticks(axes.xaxis, most=8)
    return figure


def _draw_traces(axes: Axes, traces: Sequence[Trace], looks: Mapping[str, Look]) -> None:
    opacity = min(0.2, 0.7 / len(traces))  # Many bands would bury the lines.
    for trace in traces:
        look = looks[trace.algorithm]
        axes.plot(trace.at, trace.values, label=trace.algorithm, linewidth=1.1, **look.line)
        if trace.low and trace.high:
            axes.fill_between(trace.at, trace.low, trace.high, color=look.colour, alpha=opacity, linewidth=0)
    axes.set_xmargin(0)
    number_ticks(axes.xaxis)
    number_ticks(axes.yaxis, most=5)


def _method(traces: Sequence[Trace], analysis: CurveAnalysis | ProfileAnalysis) -> Iterator[str]:
    if any(trace.low for trace in traces):
        yield words.bootstrap_note("Bands, point by point", analysis.resamples, analysis.seed)
    yield words.lacking("The runs give no band", (trace.algorithm for trace in traces if not trace.low))
