"""The figures of a check's report: its entries, their gains, and its claims."""

from collections.abc import Iterator, Sequence

from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.results.claims import Gain, JudgedClaim
from rl_regimes.schemas.results.leaderboard import Estimate
from rl_regimes.schemas.results.report import EntryFacts, Report, Scope
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import listing

NOTHING = "-"
AMPLE_SEEDS = 10
ROLES = {"parent": "parent", "strongest_core": "strongest core"}
CLAIM_VERDICTS = {
    "supported": "supported",
    "not_significant": "not significant",
    "untestable": "untestable",
    "contradicted": "contradicted",
    "wider_than_evidence": "wider than the evidence",
}


def entry_blocks(report: Report, markup: Markup) -> Iterator[str]:
    metrics = list(dict.fromkeys(["median", *(judged.claim.metric for judged in report.claims), "mean"]))
    for scope in report.scope:
        yield markup.heading(f"Entries in {scope.regime}, on {scope.suite}")
        yield _entries(scope, [gain for gain in report.gains if gain.regime == scope.regime], metrics, markup)
    if report.gains:
        yield markup.paragraph(" ".join(_legend(report.gains)))


def _legend(gains: Sequence[Gain]) -> Iterator[str]:
    yield "A gain is (ours - theirs) / |theirs|, over the entry of that row."
    if any(each.gain and each.gain.low is not None for each in gains):
        yield "In brackets: its 95% bootstrap interval, where the runs give one."
    if any("strongest_core" in each.roles for each in gains):
        yield "The strongest core baseline is the one by the median."


def _entries(scope: Scope, gains: list[Gain], metrics: list[str], markup: Markup) -> str:
    def by_median(entry: EntryFacts) -> tuple[bool, float]:
        return entry.metrics["median"] is None, -(entry.metrics["median"] or 0)

    entries = sorted(scope.entries, key=by_median)
    subjects = grouped(gains, lambda gain: gain.algorithm)
    roles = {entry.algorithm: _roles(entry, gains, several=len(subjects) > 1) for entry in entries}
    columns = {"algorithm": [entry.algorithm for entry in entries]}
    if any(roles.values()):
        columns[""] = list(roles.values())
    columns["evidence"] = [
        entry.evidence + (f", from {entry.reference}" if entry.reference else "") for entry in entries
    ]
    words = list(columns)
    columns["seeds"] = [str(entry.seeds or NOTHING) for entry in entries]
    for metric in metrics:
        values = [entry.metrics[metric] for entry in entries]
        columns[metric] = [NOTHING if value is None else f"{value:z.4f}" for value in values]
        for name, found in subjects.items():
            over = {gain.rival: gain.gain for gain in found if gain.metric == metric}
            columns[f"gain of {name} in {metric}"] = [percent(over.get(entry.algorithm)) for entry in entries]
    rows = list(zip(*columns.values(), strict=True))
    return markup.table(list(columns), rows, right=[name for name in columns if name not in words])


def _roles(entry: EntryFacts, gains: list[Gain], *, several: bool) -> str:
    found = [
        ROLES[role] + (f" of {gain.algorithm}" if several else "")
        for gain in gains
        if (gain.rival, gain.metric) == (entry.algorithm, "median")
        for role in gain.roles
    ]
    return ", ".join([*found, *["variant"] * entry.variant])


def percent(gain: Estimate | None) -> str:
    if gain is None or gain.value is None:
        return NOTHING
    return f"{gain.value:+z.1%}" + ("" if gain.low is None else f" [{gain.low:+z.0%}, {gain.high:+z.0%}]")


def claim_blocks(report: Report, markup: Markup) -> Iterator[str]:
    if report.claims:
        yield markup.heading("Claims")
    for judged in report.claims:
        title = f"{judged.statement}, by {judged.claim.metric}: {CLAIM_VERDICTS[judged.verdict]}"
        yield "\n".join([markup.bullet(title), *(markup.bullet(line, "  ") for line in claim_lines(judged))])
    seeds = [entry.seeds for scope in report.scope for entry in scope.entries if entry.seeds]
    if any(judged.verdict == "supported" for judged in report.claims) and min(seeds) < AMPLE_SEEDS:
        yield markup.paragraph(
            f"With fewer than {AMPLE_SEEDS} seeds these intervals are too narrow, so luck passes for support more "
            "often than their 95% suggests."
        )


def claim_lines(judged: JudgedClaim) -> Iterator[str]:
    for judgement in judged.as_made:
        line = f"In {judgement.regime}: {CLAIM_VERDICTS[judgement.verdict]}"
        line += f", since {judgement.reason}." if judgement.reason else "."
        if found := judgement.comparison:
            lead = found.difference
            interval = "" if lead.low is None else f" [{lead.low:+z.4f}, {lead.high:+z.4f}]"
            line += f" {found.ours:z.4f} against {found.theirs:z.4f} for {found.rival}: a difference of"
            line += f" {lead.value:+z.4f}{interval}"
            line += "." if found.gain.value is None else f", a gain of {percent(found.gain)}."
        others = (each for each in judged.judgements if each.regime == judgement.regime and each is not judgement)
        for verdict, alike in grouped(others, lambda each: each.verdict).items():
            line += f" By {listing(each.metric for each in alike)}: {CLAIM_VERDICTS[verdict]}."
        yield line
