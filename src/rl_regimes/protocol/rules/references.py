"""Principle III, for references: borrowed baselines are comparable with the submission's own runs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from rl_regimes.analysis.stats.ranks import TIE
from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import MIN_SEEDS
from rl_regimes.protocol.rules.integrity import ADVISED_SEEDS
from rl_regimes.readers.references.bundled import bundled_manifests
from rl_regimes.schemas.definitions.regime import DIVIDING_CONDITIONS, SHARED_CONDITIONS
from rl_regimes.schemas.submission import BorrowedBaseline, RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

MINOR_CONDITIONS = [name for name in SHARED_CONDITIONS if name not in DIVIDING_CONDITIONS]
MOST_EPSILON_DIFFERENCE = 0.05
LEAST_EPISODES = 10
MOST_NOOP_DIFFERENCE = 30
LEAST_ATARI_FRAMES = 18_000
SHARE_REFERENCES = "Can you share the submissions that your manifest lists under references?"


@rule("COR005", principle=3, needs_runs=False, about="references")
def reference_does_not_match(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each reference matches its pinned hash, and the submission's score kind, sticky actions and action set.

    Why: scores under different conditions cannot be compared: a best checkpoint without sticky actions says nothing
    about a final score with them.

    Test: a reference is a source of borrowed baselines. A reference that is pinned by `sha256` must have that hash.
    Each algorithm that is needed from the references must be in one of them with the same `score_kind`,
    `sticky_action_probability` and `action_set` as the submission's own runs; otherwise it is not borrowed. The status
    is `unknown` if a pinned submission cannot be found, or if a reference does not state its score kind or
    sticky-action probability.

    Example: `references = ["papers-200m"]`, whose scores are best checkpoints, beside runs that are scored at the end
    of training.

    Fix: use a reference that has the submission's conditions, or train the baselines yourself.
    """
    for pin in submission.altered_references:
        message = f"The reference in {pin.path} does not have the hash that the manifest pins, {pin.sha256}."
        fix = "Restore that folder, or replace its sha256 in the manifest with the hash that `regimes hash` prints."
        yield Ruling("fail", message, fix)
    for pin in submission.absent_references:
        yield Ruling(
            "unknown",
            f"The reference pinned as {pin.sha256} is not at hand: no pack or given folder has that hash.",
            "If the reference is a pack, download it with `regimes fetch`. Otherwise check again with --reference PATH "
            "(references=PATH in Python), where PATH is that submission or a folder that holds it.",
            question=SHARE_REFERENCES,
        )
    for benchmark in submission.benchmarks.values():
        for about, baseline in _grouped_by_source(benchmark.refused_loans, benchmark):
            differences = listing(baseline.differences(benchmark))
            fix = "Use a reference with the same conditions, or train these algorithms yourself."
            yield Ruling("fail", f"{about} cannot be borrowed: {differences}.", fix)
        for about, baseline in _grouped_by_source(list(benchmark.loans.values()), benchmark):
            if unstated := _unstated_conditions(baseline, benchmark, DIVIDING_CONDITIONS):
                yield Ruling(
                    "unknown",
                    f"{about} may not be comparable: the reference does not state {unstated}.",
                    f"Use a reference that states {unstated}, or train these algorithms yourself.",
                    question=f"What was {unstated} in {baseline.reference}?",
                )


@rule("COR009", principle=3, level="should", needs_runs=False, about="references")
def reference_differs_slightly(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each borrowed algorithm also matches the remaining conditions, and has at least 5 seeds.

    Why: borrowed scores may rest on few runs, or on another evaluation epsilon or episode length limit.

    Test: `eval_epsilon`, `eval_episodes`, `noop_max` and `max_episode_frames` equal those of the submission's own runs,
    and there are at least 5 seeds on each task. Among a submission's own runs, different conditions or too few seeds
    break a MUST rule. For borrowed scores they only give a warning, within the limits of COR013, because few published
    results could be borrowed otherwise.

    Example: borrowed baselines were evaluated with epsilon 0.001, and the proposed algorithm with 0.05.

    Fix: report the differences beside the results, or train the baselines yourself.
    """
    fix = "Report the difference beside the results, or train these algorithms yourself."
    for benchmark in submission.benchmarks.values():
        borrowed = list(benchmark.loans.values())
        for about, baseline in _grouped_by_source(borrowed, benchmark):
            if differences := baseline.differences(benchmark, MINOR_CONDITIONS):
                yield Ruling("fail", f"{about}: {listing(differences)}.", fix)
            if unstated := _unstated_conditions(baseline, benchmark, MINOR_CONDITIONS):
                question = f"What was {unstated} in {baseline.reference}?"
                yield Ruling("unknown", f"{about}: the reference does not state {unstated}.", fix, question=question)
        seeds = {baseline.algorithm: submission.seeds(baseline.algorithm, benchmark) for baseline in borrowed}
        for number, names in grouped(seeds, seeds.__getitem__).items():
            if number is None or number < ADVISED_SEEDS:
                yield _too_few_seeds(names, number, benchmark, fix)


@rule("COR013", principle=3, needs_runs=False, about="references", since="2.0")
def reference_differs_widely(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """A borrowed algorithm's conditions differ from the submission's only as much as published results do.

    Why: an author could otherwise pin baselines that were evaluated at random for ten frames, and pass with a warning.

    Test: `eval_epsilon` is within 0.05 of the submission's own. `eval_episodes` is the same, or at least 10 on both
    sides. On Atari, `noop_max` is within 30, and `max_episode_frames` is the same or at least 18,000 (five minutes) on
    both sides. In other families those two are the same. A reference that is not bundled with the protocol also states
    the conditions that INT004 requires, and has at least 3 seeds on each task.

    Example: the pinned baselines were evaluated with epsilon 1, on one episode.

    Fix: use a reference with the submission's conditions, or train the baselines yourself.
    """
    fix = "Use a reference with the same conditions and at least 3 seeds, or train these algorithms yourself."
    for benchmark in submission.benchmarks.values():
        borrowed = list(benchmark.loans.values())
        for about, baseline in _grouped_by_source(borrowed, benchmark):
            if differences := listing(dict.fromkeys(_wide_differences(baseline, benchmark))):
                yield Ruling("fail", f"{about} cannot be compared with this submission's runs: {differences}.", fix)
            if not is_bundled(baseline) and (unstated := _unstated_conditions(baseline, benchmark, MINOR_CONDITIONS)):
                question = f"What was {unstated} in {baseline.reference}?"
                yield Ruling("unknown", f"{about}: the reference does not state {unstated}.", fix, question=question)
        pinned = (baseline.algorithm for baseline in borrowed if not is_bundled(baseline))
        for number, names in grouped(pinned, partial(submission.seeds, benchmark=benchmark)).items():
            if number is None or number < MIN_SEEDS:
                yield _too_few_seeds(names, number, benchmark, fix)


def is_bundled(baseline: BorrowedBaseline) -> bool:
    """Return whether a baseline is borrowed from the published figures that come with the protocol."""
    return baseline.reference in bundled_manifests()


def _wide_differences(baseline: BorrowedBaseline, benchmark: RegimeRuns) -> Iterator[str]:
    atari = benchmark.suite.family == "atari"
    # Scores that state no condition at all are INT004's concern, and are no evidence that the reference differs.
    assumed = [each.over(benchmark.assumable_conditions) for each in benchmark.own_conditions]
    for stated, own, name in product(baseline.conditions, assumed, MINOR_CONDITIONS):
        theirs, ours = getattr(benchmark.with_assumed(stated), name), getattr(own, name)
        if theirs == ours:
            continue
        if None in (theirs, ours):  # A limit on episodes that only one side has is a difference. The rest are unknown.
            small = name != "max_episode_frames" or (atari and (theirs or ours) >= LEAST_ATARI_FRAMES)
        elif name == "eval_epsilon":
            small = abs(theirs - ours) <= MOST_EPSILON_DIFFERENCE + TIE
        elif name == "eval_episodes":
            small = min(theirs, ours) >= LEAST_EPISODES
        elif name == "noop_max":
            small = atari and abs(theirs - ours) <= MOST_NOOP_DIFFERENCE
        else:
            small = atari and min(theirs, ours) >= LEAST_ATARI_FRAMES
        if not small:
            there, here = ("not set" if value is None else value for value in (theirs, ours))
            yield f"{name} is {there} there and {here} here"


def _too_few_seeds(names: Sequence[str], number: int | None, benchmark: RegimeRuns, fix: str) -> Ruling:
    about = f"In {benchmark.name}, the borrowed scores of {listing(names)}"
    if number is None:
        question = f"How many seeds are behind the scores of {listing(names)}?"
        return Ruling("unknown", f"{about} are from an unstated number of seeds.", fix, question=question)
    return Ruling("fail", f"{about} have as few as {count(number, 'seed')} on a task.", fix)


def _grouped_by_source(
    borrowed: Sequence[BorrowedBaseline], benchmark: RegimeRuns
) -> Iterator[tuple[str, BorrowedBaseline]]:
    """Yield, for each reference and set of conditions, a phrase that names its baselines, and the first of them."""
    for first, *others in grouped(borrowed, lambda baseline: (baseline.reference, baseline.conditions)).values():
        names = listing(baseline.algorithm for baseline in (first, *others))
        yield f"In {benchmark.name}, {names} from {first.reference}", first


def _unstated_conditions(baseline: BorrowedBaseline, benchmark: RegimeRuns, names: Sequence[str]) -> str:
    required = [name for name in names if name in benchmark.requirements.required_conditions]
    return listing(name for name in required if any(getattr(stated, name) is None for stated in baseline.conditions))
