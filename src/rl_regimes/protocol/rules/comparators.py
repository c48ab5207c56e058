"""Principle II, of rivals: they are chosen without assuming that rankings carry over."""

from collections.abc import Iterator

from rl_regimes.analysis.boards.entry import Entry
from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.plugins import Metric, Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.claims import assess, rivals_of
from rl_regimes.protocol.lineage import parent_of, representation_of
from rl_regimes.readers.references.bundled import bundled_manifests, read_bundled
from rl_regimes.schemas.definitions.capacity import DISTRIBUTIONAL
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.text import listing, spelling_key

BORROWED_RANK = "rank_in_another_regime"


@rule("CMP003", principle=2, needs_runs=False)
def comparator_unjustified(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each comparator beyond the core has a reason other than its rank in another regime.

    Why: choosing rivals by their rank at another budget is the assumption that biases the comparison.

    Test: each algorithm but the core baselines and the proposed one has `included_because`, and that is not
    `"rank_in_another_regime"` alone. Whether a reason is a good one is for readers to judge.

    Example: Rainbow is the rival at 100K steps because it was the best at 200M frames.

    Fix: give a reason that holds in the regimes that were run, or leave that comparator out.
    """
    silent, borrowed = [], []
    for name in submission.algorithms:
        if name not in (*CORE_ALGORITHMS, *submission.proposals):
            given = submission.entry(name).included_because or ()
            reasons = {spelling_key(reason) for reason in ([given] if isinstance(given, str) else given)}
            if not reasons:
                silent.append(name)
            elif reasons == {spelling_key(BORROWED_RANK)}:
                borrowed.append(name)
    if silent:
        yield Ruling(
            "unknown",
            f"No reason is given for comparing with {listing(silent)}.",
            f'Add included_because = "..." to the {submission.section()} section of each.',
            question=f"Why were these chosen for the comparison: {listing(silent)}?",
        )
    if borrowed:
        message = f"The only reason for comparing with {listing(borrowed)} is a rank in another regime."
        yield Ruling("fail", message, "Give a reason that holds in the regimes that were run, or leave it out.")


@rule("CMP007", principle=2, level="should", needs_runs=False, about="proposals")
def distributional_rivals_alone(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The case for an algorithm does not rest on distributional comparators alone.

    Why: learning a distribution of returns takes more data than learning its mean, so with little data those are weak
    rivals.

    Test: in each regime, some rival that the algorithm's claims name there is not `categorical`, `quantile` or
    `implicit_quantile`. An algorithm with no claims has every other entry as its rivals. A representation that is not
    declared is taken from the core baseline or the bundled reference of that name.

    Example: DrQ against DER and OTR, which are both Rainbow.

    Fix: add a claim against a scalar baseline, such as `dueling`.
    """
    for name in submission.subjects:
        claims = [claim for claim in submission.manifest.claims if claim.algorithm == name]
        for regime, benchmark in submission.benchmarks.items():
            named = {rival for claim in claims if regime in claim.regimes for rival in rivals_of(claim, benchmark)}
            rivals = [each for each in benchmark.by_algorithm if each != name and (each in named or not claims)]
            kinds = {rival: representation_of(rival, submission, benchmark) for rival in rivals}
            if not rivals or not benchmark.tasks_of(name) or set(kinds.values()) - {None, *DISTRIBUTIONAL}:
                continue
            if unknown := [rival for rival, kind in kinds.items() if kind is None]:
                yield Ruling(
                    "unknown",
                    f"Whether {name} has a rival in {regime} that is not distributional is not known.",
                    f"State the representation of {listing(unknown)}.",
                    question=f"Does any of these learn a scalar value: {listing(unknown)}?",
                )
            else:
                message = f"In {regime}, {name} is set against distributional algorithms alone: {listing(rivals)}."
                parent = parent_of(name, submission, registry)
                scalar = parent if parent in ("dqn", "double-q", "prioritized") else "dueling"
                yield Ruling("fail", message, f"Also compare it with a scalar baseline, such as {scalar}.")


@rule("CMP008", principle=2, level="should", about="proposals")
def stronger_reference_left_out(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """No stronger bundled reference with matching conditions is left out.

    Why: a comparison that omits a better published result reads as a record when it is none.

    Test: no algorithm of `regimes list references` that is absent from the regime has a higher median on the suite
    than the proposed algorithm, or than any other with a claim. Only those known to share its score kind, sticky
    setting and action set count. It is `unknown` where the submission does not state these.

    Example: a median of 0.4 in `atari-100k`, with no mention of BBF.

    Fix: name that reference in `references`, and give the algorithm a section with `included_because`.
    """
    assessment, median = assess(submission, registry), registry.metrics["median"]
    for name in submission.subjects:
        for regime, benchmark in submission.benchmarks.items():
            if (ours := assessment.standings(regime).value(name, median)) is None:
                continue
            published = _published(name, benchmark, median, registry)
            stronger = {label: value for label, value in published if value > ours + TIE}
            if not stronger:
                continue
            names = listing(f"{label} with {value:.4f}" for label, value in stronger.items())
            found = f"In {regime}, {name} has a median of {ours:z.4f}, and the comparison leaves out {names}"
            if any(None in benchmark.with_assumed(each.conditions).division() for each in benchmark.results_of(name)):
                yield Ruling(
                    "unknown",
                    f"{found}. Whether their conditions match is not known.",
                    "State score_kind and sticky_action_probability.",
                    question=f"Were the conditions of {name} those of {listing(stronger)}, which score higher?",
                )
            else:
                fix = f"Add them to references, and give each an {submission.section()} section with included_because."
                yield Ruling("fail", f"{found}.", fix)


def _published(name: str, benchmark: RegimeRuns, metric: Metric, registry: Registry) -> Iterator[tuple[str, float]]:
    """Bundled results that the regime lacks, whose conditions are stated and are not known to differ from `name`'s."""
    included = set(map(spelling_key, benchmark.by_algorithm))
    ours = {benchmark.with_assumed(result.conditions) for result in benchmark.results_of(name)}
    for reference, manifest in bundled_manifests().items():
        if benchmark.name not in manifest.regimes:
            continue
        theirs = read_bundled(reference, registry).benchmarks[benchmark.name]
        for rival in theirs.by_algorithm:
            results = theirs.results_of(rival)
            conditions = theirs.with_assumed(results[0].conditions)
            if (
                spelling_key(rival) in included
                or None in conditions.division()
                or any(map(conditions.divided_from, ours))
            ):
                continue
            if (value := Entry(results, benchmark.suite.tasks, benchmark.reference).value(metric)) is not None:
                yield f"{rival} ({reference})", value
