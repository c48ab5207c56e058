"""Recomputes a submission's claims, and its gains whether or not they are claimed."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import get_args

from rl_regimes.analysis.boards.comparison import LEAST_RUNS
from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.plugins import Metric, Ruling
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.eligibility import Eligibility
from rl_regimes.protocol.lineage import parent_of
from rl_regimes.protocol.plugin_metrics import guarded_metrics
from rl_regimes.protocol.standings import Standings
from rl_regimes.schemas.files.manifest import Claim
from rl_regimes.schemas.results.claims import ClaimVerdict, Comparison, Gain, JudgedClaim, Judgement
from rl_regimes.schemas.submission import RegimeRuns, Submission
from rl_regimes.utils.text import listing

GAIN_TOLERANCE = 0.01


def rivals_of(claim: Claim, benchmark: RegimeRuns) -> list[str]:
    if claim.beats == "all":
        return [name for name in benchmark.by_algorithm if name != claim.algorithm]
    return [claim.beats]


def statement(claim: Claim, submission: Submission) -> str:
    benchmarks = [submission.benchmarks[name] for name in claim.regimes if name in submission.benchmarks]
    included = {name for benchmark in benchmarks for name in rivals_of(claim, benchmark)}
    rival = f"all {len(included)} included" if claim.beats == "all" else claim.beats
    words = f"{claim.algorithm} beats {rival}" + (f" on {claim.suite}" if claim.suite else "")
    if own := submission.own_suites.get(claim.suite or ""):
        words += f" (custom; table: {own.reference.name})" if own.reference else " (custom)"
    return words


def describe(claim: Claim, submission: Submission) -> str:
    return f"The claim that {statement(claim, submission)}"


def untestable_ruling(judged: JudgedClaim, judgement: Judgement) -> Ruling:
    """Return the ruling that a rule gives when a claim has no comparison to judge."""
    message = f"The claim that {judged.statement} cannot be tested in {judgement.regime}: {judgement.reason}."
    if judgement.metric_failed:  # The submitter is not at fault, and a plugin never changes the verdict.
        return Ruling("not_applicable", message, "Mend that plugin, or make the claim under another metric.")
    return Ruling(
        "unknown",
        message,
        "Supply comparable scores, or narrow the claim.",
        question=f"Which scores show that {judged.statement} in {judgement.regime}?",
    )


def misstates_gain(claim: Claim, found: Comparison) -> bool:
    if claim.gain is None or found.metric != claim.metric:
        return False
    return found.gain.value is None or abs(found.gain.value - claim.gain) > GAIN_TOLERANCE + TIE


class Assessment:
    """A submission's comparisons and judged claims, computed once for all the rules and the report."""

    def __init__(self, submission: Submission, registry: Registry) -> None:
        self._submission, self._registry = submission, registry
        claimed = {claim.metric for claim in submission.manifest.claims}
        # A plugin's metric counts only where it is claimed, so that installing one changes no finding.
        self._plugins_metrics = {name for name in claimed if not registry.metrics.is_built_in(name)}
        metrics = guarded_metrics(registry).items()
        self.metrics = [each for name, each in metrics if registry.metrics.is_built_in(name) or name in claimed]
        self._eligibility = Eligibility()
        self._standings: dict[tuple[str, str | None], Standings] = {}

    def standings(self, regime: str, suite: str | None = None) -> Standings:
        if (regime, suite) not in self._standings:
            submission = self._submission
            claimed = submission.claimed_suites[suite] if suite else None
            self._standings[regime, suite] = Standings(
                submission,
                submission.benchmarks[regime],
                claimed,
                self.metrics,
                self._eligibility,
                self._plugins_metrics,
            )
        return self._standings[regime, suite]

    @cached_property
    def claims(self) -> list[JudgedClaim]:
        judged = []
        for claim in self._submission.manifest.claims:
            metrics = [
                each
                for each in self.metrics
                if self._registry.metrics.is_built_in(each.name) or each.name == claim.metric
            ]
            found = [self.judge(claim, regime, metric) for regime in dict.fromkeys(claim.regimes) for metric in metrics]
            verdict = min(
                (each.verdict for each in found if each.metric == claim.metric), key=get_args(ClaimVerdict).index
            )
            words = statement(claim, self._submission)
            judged.append(JudgedClaim(claim=claim, statement=words, verdict=verdict, judgements=tuple(found)))
        return judged

    def judge(self, claim: Claim, regime: str, metric: Metric) -> Judgement:
        verdict, reason, comparison = self._weigh(claim, regime, metric)
        fault = self._metric_fault(claim, regime, metric) if verdict == "untestable" and not comparison else None
        return Judgement(
            regime=regime,
            metric=metric.name,
            verdict=verdict,
            reason=fault or reason,
            comparison=comparison,
            metric_failed=bool(fault),
        )

    def _metric_fault(self, claim: Claim, regime: str, metric: Metric) -> str | None:
        """Return how a plugin's metric failed, if the claim could have been tested with a metric that works."""
        standings = self.standings(regime, claim.suite)
        names = [claim.algorithm, *rivals_of(claim, standings.benchmark)]
        stand_in = self.metrics[0]  # The median, which even published means can give.
        faults = [standings.metric_fault(name, metric) for name in names]
        other_obstacles = (standings.obstacle(name, stand_in, against=claim.algorithm) for name in names)
        if not any(faults) or any(other_obstacles) or self._weigh(claim, regime, stand_in)[2] is None:
            return None
        return next(filter(None, faults))

    def _weigh(self, claim: Claim, regime: str, metric: Metric) -> tuple[ClaimVerdict, str | None, Comparison | None]:
        name, benchmark = claim.algorithm, self._submission.benchmarks.get(regime)
        if not benchmark or benchmark.is_trial or not benchmark.tasks_of(name):
            return "wider_than_evidence", f"{name} has no full runs there", None
        standings, rivals = self.standings(regime, claim.suite), rivals_of(claim, benchmark)
        if beyond := [task for task in standings.suite.tasks if task not in benchmark.suite_tasks_of(name)]:
            return "wider_than_evidence", f"{name} lacks {listing(beyond, most=3)}", None

        usable = standings.comparable(name, rivals, metric)
        found = [standings.compare(name, rival, metric) for rival in usable]
        # One loss refutes a claim to beat all, even if other rivals cannot be compared.
        if found and not found[0].ahead:
            return "contradicted", f"{name} is not ahead of {found[0].rival}", found[0]
        if self._submission.absent_references and (claim.beats == "all" or not benchmark.tasks_of(claim.beats)):
            return "untestable", "a pinned reference is not at hand", None
        if lacking := [f"{rival} {lack}" for rival in rivals if (lack := standings.lacks(rival))]:
            return "wider_than_evidence", listing(lacking, most=3), None
        if not rivals or len(usable) < len(rivals):
            obstacles = {each: standings.obstacle(each, metric, against=name) for each in (name, *rivals)}
            reasons = listing((f"{each} {why}" for each, why in obstacles.items() if why), most=3)
            return "untestable", reasons or "there is nothing to compare", None
        return (*_strength(claim, found), found[0])

    def gains(self) -> Iterator[Gain]:
        submission = self._submission
        for name in submission.subjects:
            parent = parent_of(name, submission, self._registry)
            for regime, benchmark in submission.benchmarks.items():
                standings = self.standings(regime)
                for metric in self.metrics:
                    holders = {"parent": parent, "strongest_core": standings.strongest_core(name, metric)}
                    for rival in standings.comparable(name, (n for n in benchmark.by_algorithm if n != name), metric):
                        roles = tuple(role for role, holder in holders.items() if holder == rival)
                        yield Gain.model_validate({**dict(standings.compare(name, rival, metric)), "roles": roles})


def _strength(claim: Claim, wins: Sequence[Comparison]) -> tuple[ClaimVerdict, str | None]:
    """Judge a claim whose point estimates hold.

    To beat all rivals is to beat each of them, so no correction for multiple comparisons is needed.
    """
    if misstates_gain(claim, wins[0]):
        gain = wins[0].gain.value
        return "contradicted", f"the gain is {'undefined' if gain is None else f'{gain:.3f}'}, not {claim.gain:g}"
    if close := [each.rival for each in wins if each.significant is False]:
        return "not_significant", f"the interval of its lead over {listing(close)} includes zero"
    if any(each.significant is None for each in wins):
        return "untestable", f"an interval needs the scores of {LEAST_RUNS} runs or more on each task, on both sides"
    return "supported", None


@lru_cache(maxsize=1)
def assess(submission: Submission, registry: Registry) -> Assessment:
    return Assessment(submission, registry)
