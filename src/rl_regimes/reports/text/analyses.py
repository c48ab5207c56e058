"""The results of `analyze` as text or Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from rl_regimes.reports.text.boards import NOTHING, estimate_cell, representation_cell
from rl_regimes.reports.text.check_tables import ROLES, percent
from rl_regimes.reports.text.legend import bracket_legend
from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.definitions.regime import NO_TABLE
from rl_regimes.schemas.results.analyses import (
    Analysis,
    Arrival,
    CapacityAnalysis,
    Crossing,
    CurveAnalysis,
    EfficiencyAnalysis,
    GainAnalysis,
    Placing,
    ProfileAnalysis,
    RankAnalysis,
    Section,
    Shift,
    Standing,
    SuiteAnalysis,
    SuiteSection,
    Trace,
)
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.utils.text import count, listing

NOT_REACHED = "not reached"


def render_ranks(analysis: RankAnalysis, markup: Markup) -> str:
    first = analysis.stages[0]
    used = dict.fromkeys(stage.reference_table for stage in analysis.stages)
    tables = f"{listing(used)} table{'s' * (len(used) > 1)}"
    blocks = [markup.heading(f"Ranks by {analysis.metric} on {first.suite}, normalised by the {tables}")]
    names = list(dict.fromkeys(each.algorithm for stage in analysis.stages for each in stage.standings))
    headers, columns = ["algorithm"], [names]
    for stage in analysis.stages:
        standings = {each.algorithm: each for each in stage.standings}
        headers += [stage.name, "rank"]
        columns.append([estimate_cell(standings[name].estimate) if name in standings else NOTHING for name in names])
        columns.append([_rank(standings.get(name)) for name in names])
    blocks.append(markup.table(headers, list(zip(*columns, strict=True)), right=headers[1:]))
    for shift in analysis.shifts:
        blocks += _shift(shift, markup)
    if analysis.crossings:
        blocks += [markup.heading("Learning curves that cross"), _crossings(analysis.crossings, markup)]
    common = set.intersection(*(set(stage.notes) for stage in analysis.stages))
    notes = [note if note in common else f"{stage.name}. {note}" for stage in analysis.stages for note in stage.notes]
    blocks += _notes(notes, markup)
    method = (
        f"Rank intervals and differences use {analysis.test_resamples:,} resamples. A reversal's p is the larger "
        "of its two differences' p-values, adjusted by Holm's method for all the pairs compared."
    )
    tested = any(each.p_value is not None for shift in analysis.shifts for each in shift.reversals)
    return _with_legend(blocks, analysis, markup, method if tested else "")


def _rank(standing: Standing | None) -> str:
    if not standing:
        return NOTHING
    return str(standing.rank) + (f" [{standing.best_rank}, {standing.worst_rank}]" if standing.best_rank else "")


def _shift(shift: Shift, markup: Markup) -> Iterator[str]:
    reversals = shift.reversals
    summary = f"{len(reversals)} of {count(shift.pairs, 'pair')} reversed"
    if any(reversal.significant is not None for reversal in reversals):
        summary += (
            f", {sum(bool(reversal.significant) for reversal in reversals)} of them significantly at both budgets"
        )
    yield markup.heading(f"From {shift.before} to {shift.after}")
    left_out = f" Ranked at only one of the two, and so left out: {listing(shift.left_out)}." if shift.left_out else ""
    yield markup.paragraph(f"{summary}. Kendall's tau is {_number(shift.kendall_tau)}.{left_out}")
    answers = {True: "yes", False: "no", None: "untestable"}
    columns = {
        "ahead before": [reversal.ahead_before for reversal in reversals],
        "ahead after": [reversal.ahead_after for reversal in reversals],
        "difference before": [_signed(reversal.before) for reversal in reversals],
        "difference after": [_signed(reversal.after) for reversal in reversals],
        "p": ["<= " * reversal.at_resolution + _number(reversal.p_value, ".2g") for reversal in reversals],
        "significant": [answers[reversal.significant] for reversal in reversals],
    }
    yield from _table(columns, markup, text_columns=2)


def _crossings(crossings: Sequence[Crossing], markup: Markup) -> str:
    columns = {
        "regime": [crossing.regime for crossing in crossings],
        "ahead at the end": [crossing.ahead_at_end for crossing in crossings],
        "behind at the end": [crossing.behind_at_end for crossing in crossings],
        "crossings": [str(crossing.times) for crossing in crossings],
        "last crossing between": [
            f"{crossing.unit}s {crossing.last_behind_at:,.0f} and {crossing.ahead_from:,.0f}" for crossing in crossings
        ],
        "both run to": [f"{crossing.until:,.0f}" for crossing in crossings],
    }
    return next(_table(columns, markup, text_columns=3))


def render_curves(analysis: CurveAnalysis, markup: Markup, *, for_python: bool = False) -> str:
    """Summarise each curve by its last point. With `for_python`, the legend names functions in place of flags."""
    blocks = []
    for section in analysis.sections:
        rows = [
            [
                name,
                trace.algorithm,
                f"{trace.at[0]:,.0f} to {trace.at[-1]:,.0f}",
                _last_value(trace, raw=analysis.per_task),
            ]
            for name, traces in section.curves.items()
            for trace in traces
        ]
        headers = ["task" if analysis.per_task else "metric", "algorithm", f"{section.unit}s", "at the end"]
        blocks += _section(section, markup, *([markup.table(headers, rows, right=headers[2:])] if rows else []))
    raw = "A task's figure is a raw score, averaged over runs. " if analysis.per_task else ""
    hint = "--plot draws the curves, and --format json has their points."
    if for_python:
        hint = "rl_regimes.plot(result) draws the curves, and result.sections has their points."
    return _with_legend(blocks, analysis, markup, raw + hint)


def _last_value(trace: Trace, *, raw: bool) -> str:
    value, interval = ("z,.1f", "z,.1f") if raw else ("z.4f", "z.3f")
    band = f" [{trace.low[-1]:{interval}}, {trace.high[-1]:{interval}}]" if trace.low and trace.high else ""
    return f"{trace.values[-1]:{value}}{band}"


def render_gain(analysis: GainAnalysis, markup: Markup) -> str:
    blocks = []
    for section in analysis.sections:
        rows = section.rows
        columns = {
            "over": [row.rival for row in rows],
            "": [", ".join(ROLES[role] for role in row.roles) for row in rows],
            f"its {analysis.metric}": [f"{row.theirs:z.4f}" for row in rows],
            "difference": [_signed(row.difference) for row in rows],
            "gain": [percent(row.gain) for row in rows],
            "P(improvement)": [_share(row.probability_of_improvement) for row in rows],
        }
        lead = f"The {analysis.metric} of {section.algorithm} is {estimate_cell(section.estimate)}."
        blocks += _section(section, markup, markup.paragraph(lead), *_table(columns, markup, text_columns=2))
    method = (
        "A gain is (ours - theirs) / |theirs|. P(improvement) is the chance that one run beats one of the rival's, "
        "on a task drawn at random."
    )
    return _with_legend(blocks, analysis, markup, method)


def render_capacity(analysis: CapacityAnalysis, markup: Markup) -> str:
    blocks = []
    for section in analysis.sections:
        sizes = [row.capacity for row in section.rows]
        columns = {
            "algorithm": [row.algorithm for row in section.rows],
            "values": list(map(representation_cell, sizes)),
            "rank": [str(row.rank) for row in section.rows],
            analysis.metric: [estimate_cell(row.estimate) for row in section.rows],
            "parameters": [_number(size.parameters, ",") for size in sizes],
            "FLOPs per action": [_number(size.flops_per_action, ",") for size in sizes],
            "FLOPs per update": [_number(size.flops_per_update, ",") for size in sizes],
            "updates per step": [_number(size.updates_per_step, "g") for size in sizes],
        }
        blocks += _section(section, markup, *_table(columns, markup, text_columns=2))
    method = (
        "The values column gives the value representation and its outputs per action. Sizes are for the task with the "
        "largest network."
    )
    return _with_legend(blocks, analysis, markup, method)


def render_efficiency(analysis: EfficiencyAnalysis, markup: Markup) -> str:
    blocks = []
    for section in analysis.sections:
        cell = partial(_arrival, end=section.last_point)
        target = f"the score (level) of {section.algorithm} in {section.level_from}"
        lead = f"The {section.unit} by which each entry reaches {target}."
        rows = [
            [f"overall ({analysis.metric})", f"{section.level:z.4f}", *(cell(row.overall) for row in section.rows)],
            *(
                [task, f"{level:z,.1f}", *(cell(row.tasks[task]) for row in section.rows)]
                for task, level in section.task_levels.items()
            ),
        ]
        headers = ["task", "level", *(row.algorithm for row in section.rows)]
        body = [markup.paragraph(lead), markup.table(headers, rows, right=headers[1:])] if section.rows else []
        blocks += _section(section, markup, *body)
    method = (
        "Each figure is the first point of the curve, averaged over runs, that is at the level or better. It is a "
        "point estimate, no finer than the curve, and noise tends to make it too early. <= marks a curve that starts "
        "at the level. A task's level is a raw score."
    )
    return "\n\n".join([*blocks, *_notes(analysis.notes, markup), markup.paragraph(method)])


def _arrival(arrival: Arrival, end: float) -> str:
    """Return the point at which a curve reaches its target, or where the curve stops if that is before `end`."""
    if arrival.by is None:
        return NOT_REACHED + (f" by {arrival.not_by:,.0f}" if (arrival.not_by or 0) < end else "")
    return f"{'<= ' * (arrival.not_by is None)}{arrival.by:,.0f}"


def render_suite(analysis: SuiteAnalysis, markup: Markup) -> str:
    blocks = []
    for section in analysis.sections:
        blocks += _section(section, markup, *_subset(section, analysis, markup))
    if estimates := analysis.atari_5:
        title = f"Atari-5's estimate of the 57-game median, normalised by the {estimates[0].reference_table} table"
        columns = {
            "regime": [row.regime for row in estimates],
            "algorithm": [row.algorithm for row in estimates],
            "estimate": [estimate_cell(row.estimate) for row in estimates],
        }
        blocks += [markup.heading(title), *_table(columns, markup, text_columns=2)]
    method = (
        f"In parentheses: the rank. Of {analysis.resamples:,} random subsets of the same size (seed {analysis.seed}), "
        "the table gives the middle 95% of scores, and the share on which the score is lower than on the chosen subset."
    )
    return _with_legend(blocks, analysis, markup, method if analysis.sections else "")


def _subset(section: SuiteSection, analysis: SuiteAnalysis, markup: Markup) -> Iterator[str]:
    def cell(placing: Placing) -> str:
        return f"{estimate_cell(placing.estimate)} ({placing.rank})"

    rows = section.rows
    columns = {
        "algorithm": [row.algorithm for row in rows],
        f"{analysis.metric} on {section.subset}": [cell(row.subset) for row in rows],
        f"on all {len(section.subset_tasks) + len(section.rest_tasks)}": [cell(row.full) for row in rows],
        f"on the other {len(section.rest_tasks)}": [cell(row.rest) for row in rows],
        "random subsets": [f"{row.random_subsets.low:z.3f} to {row.random_subsets.high:z.3f}" for row in rows],
        "lower": [f"{row.random_subsets.share_below:.1%}" for row in rows],
    }
    yield from _table(columns, markup)
    if section.tau_with_full is not None:
        text = f"Kendall's tau between the subset's ranking and the full set's is {_number(section.tau_with_full)}"
        if spread := section.random_tau_with_full:
            text += f" (random subsets: {spread.low:z.2f} to {spread.high:z.2f})"
        yield markup.paragraph(
            f"{text}, and between the subset's and the other tasks' it is {_number(section.tau_with_rest)}."
        )


def render_profile(analysis: ProfileAnalysis, markup: Markup) -> str:
    blocks = []
    for section in analysis.sections:
        columns = {"algorithm": [profile.algorithm for profile in section.profiles]}
        for index, threshold in enumerate(analysis.thresholds):
            columns[f"above {threshold:.15g}"] = [_share(profile.shares[index]) for profile in section.profiles]
        blocks += _section(section, markup, *_table(columns, markup))
    return _with_legend(blocks, analysis, markup, "Each figure is a share of runs. Tasks have equal weight.")


def _section(section: Section, markup: Markup, *body: str) -> list[str]:
    title = f"{section.regime} on {section.suite}"
    if section.reference_table != NO_TABLE:
        title += f", normalised by the {section.reference_table} table"
    return [markup.heading(title), *body, *_notes(section.notes, markup)]


def _table(columns: Mapping[str, Sequence[str]], markup: Markup, text_columns: int = 1) -> Iterator[str]:
    """Yield a table, unless it has no rows. The first `text_columns` are aligned left, and the others right."""
    if rows := list(zip(*columns.values(), strict=True)):
        yield markup.table(list(columns), rows, right=list(columns)[text_columns:])


def _notes(notes: Iterable[str], markup: Markup) -> list[str]:
    return [text] if (text := "\n".join(map(markup.bullet, dict.fromkeys(notes)))) else []


def _with_legend(
    blocks: Sequence[str], analysis: Analysis | CurveAnalysis | ProfileAnalysis, markup: Markup, method: str
) -> str:
    sentences = bracket_legend(analysis)
    if isinstance(analysis, Analysis):
        blocks = [*blocks, *_notes(analysis.notes, markup)]
        if not analysis.higher_is_better:
            sentences.insert(0, f"A lower {analysis.metric} is better, and so is a negative difference or gain.")
    legend = " ".join([*sentences, method]).strip()
    return "\n\n".join([*blocks, markup.paragraph(legend)] if legend else blocks)


def _number(value: float | None, form: str = "z.2f") -> str:
    return NOTHING if value is None else format(value, form)


def _signed(estimate: Estimate) -> str:
    return f"{estimate.value:+z.4f}" + (
        "" if estimate.low is None else f" [{estimate.low:+z.3f}, {estimate.high:+z.3f}]"
    )


def _share(estimate: Estimate) -> str:
    return _number(estimate.value, ".3f") + (
        "" if estimate.low is None else f" [{estimate.low:.2f}, {estimate.high:.2f}]"
    )
