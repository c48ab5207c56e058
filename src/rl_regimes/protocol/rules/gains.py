"""Principle II, of claims: what they state recomputes, and is more than luck or a choice of metric."""

from collections.abc import Iterator

from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.claims import assess, misstates_gain, untested
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.text import listing

INFLATION_FACTOR = 2
INFLATION_MARGIN = 0.05


@rule("CMP001", principle=2, about="claims")
def gain_misstated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each claimed gain is within 0.01 of the recomputed one.

    Why: the gain is the figure that gets quoted.

    Test: in each regime that the claim names, (ours - theirs) / |theirs| is within 0.01 of `gain`, which allows for
    rounding to whole percents. The formula holds for every metric, so a smaller `optimality_gap` is a negative gain.

    Example: `gain = 0.82`, where the medians are 0.268 and 0.161.

    Fix: write the recomputed gain. Regimes with different gains need a claim each.
    """
    for judged in assess(submission, registry).claims:
        if judged.claim.gain is None:
            continue
        stated = f"The claim that {judged.statement} gives a gain of {judged.claim.gain:g}"
        for judgement in judged.as_made:
            if not (found := judgement.comparison):
                yield untested(judged, judgement)
            elif (gain := found.gain.value) is None:
                yield Ruling("fail", f"{stated}, but {found}, over which there is no ratio.", "Remove the gain.")
            elif misstates_gain(judged.claim, found):
                message = f"{stated}, but {found}: a gain of {gain:.3f}."
                yield Ruling("fail", message, f"Write gain = {gain:.2f}, in a claim for {found.regime} alone.")


@rule("CMP002", principle=2, about="claims")
def stronger_entry_included(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A claim to beat all holds against the strongest entry included.

    Why: the strongest rival in this regime may not be the one that was strongest in another.

    Test: the point estimate is better than that of every other entry of the regime, borrowed ones too. Reports say
    "all N included", because the claim reaches no further.

    Example: `beats = "all"`, where `dueling` has the higher median.

    Fix: name the algorithms that it does beat.
    """
    for judged in assess(submission, registry).claims:
        if judged.claim.beats != "all":
            continue
        for judgement in judged.as_made:
            if not (found := judgement.comparison):
                yield untested(judged, judgement)
            elif not found.ahead:
                message = f"The claim that {judged.statement} fails against the strongest: {found}."
                yield Ruling("fail", message, "Name the algorithms that it does beat.")


@rule("CMP004", principle=2, level="should", about="claims")
def claim_not_significant(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The interval of each claim's lead excludes zero.

    Why: with a handful of seeds, one algorithm often leads an equal one by luck.

    Test: the 95% stratified bootstrap interval of ours - theirs lies on the claim's side of zero, against each rival.
    It is `unknown` without the scores of 3 runs on each task, on both sides.

    Example: a lead of 0.02 with an interval from -0.03 to 0.07.

    Fix: train more seeds of both sides, deciding how many beforehand, or say that the lead is not significant.
    """
    assessment = assess(submission, registry)
    for judged in assessment.claims:
        # A misstated gain is CMP001's business.
        claim = judged.claim.model_copy(update={"gain": None})
        for regime in dict.fromkeys(claim.regimes):
            judgement = assessment.judge(claim, regime, registry.metrics[claim.metric])
            about = f"The claim that {judged.statement}"
            if not judgement.comparison:
                yield untested(judged, judgement)
            elif judgement.verdict == "untestable":
                yield Ruling(
                    "unknown",
                    f"{about} has no interval in {regime}: {judgement.reason}.",
                    "Give each run's score, with a seed column.",
                    question="Can you share each run's score, so that the claims can be tested?",
                )
            elif judgement.verdict != "supported":
                message = f"{about} is not shown in {regime}: {judgement.reason}."
                yield Ruling("fail", message, "Train more seeds of both sides, or say that no lead was shown.")


@rule("CMP005", principle=2, level="should", about="claims")
def claim_depends_on_metric(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each claim holds under the other metrics too.

    Why: the metric is one more thing that can be chosen after the scores are in.

    Test: the point estimate is not the worse one under any of the five metrics that the scores can give. A tie passes
    here, since two agents that both reach the reference score have the same `optimality_gap`.

    Example: ahead by the mean, thanks to one game, and behind by the median.

    Fix: report the metrics that disagree.
    """
    for judged in assess(submission, registry).claims:
        for regime in dict.fromkeys(judged.claim.regimes):
            behind = [
                f"{found.metric} ({found.ours:z.4f} against {found.theirs:z.4f}, or {found.ours - found.theirs:+.2g})"
                for each in judged.judgements
                if each.regime == regime and each.metric != judged.claim.metric
                if (found := each.comparison) and not found.ahead and abs(found.ours - found.theirs) > TIE
            ]
            if behind:
                message = f"The claim that {judged.statement} reverses in {regime} under {listing(behind)}."
                yield Ruling("fail", message, "Report those metrics beside the claim.")
        yield from (untested(judged, each) for each in judged.as_made if not each.comparison)


@rule("CMP006", principle=2, level="should", about="claims")
def gain_inflated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """No claimed gain is far above the gain over the strongest core baseline.

    Why: a weak rival makes a small advance look large.

    Test: the gain over the claim's rival is at most twice the gain over the strongest core baseline, or at most 0.05
    above it. It is `unknown` where no core baseline can be compared.

    Example: 82% over the rival in the abstract, and 11% over `dueling`.

    Fix: also claim the gain over the strongest core baseline, and lead with that. The warning stays while the larger
    gain is claimed.
    """
    assessment = assess(submission, registry)
    for judged in assessment.claims:
        claim, metric = judged.claim, registry.metrics[judged.claim.metric]
        for judgement in judged.as_made:
            if not (found := judgement.comparison):
                yield untested(judged, judgement)
                continue
            standings = assessment.standings(found.regime, claim.suite)
            if not (core := standings.strongest_core(claim.algorithm, metric)):
                yield Ruling(
                    "unknown",
                    f"In {found.regime}, no core baseline can be compared with {claim.algorithm}.",
                    "Add the core baselines.",
                    question=f"What does {claim.algorithm} gain over the strongest core baseline in {found.regime}?",
                )
                continue
            claimed, modest = found.gain.value, standings.compare(claim.algorithm, core, metric).gain.value
            if claimed is None or modest is None or not found.ahead:
                continue
            ceiling = max(INFLATION_FACTOR * metric.merit(modest), metric.merit(modest) + INFLATION_MARGIN)
            if metric.merit(claimed) > ceiling + TIE:
                message = (
                    f"In {found.regime}, {claim.algorithm} gains {claimed:+.0%} over {found.rival}, "
                    f"and {modest:+.0%} over {core}, the strongest core baseline."
                )
                yield Ruling("fail", message, f"Lead with the gain over {core}.")
