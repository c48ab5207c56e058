"""Principle III, of references: baselines that were borrowed can stand in for the submission's own."""

from collections.abc import Iterator, Sequence

from rl_regimes.plugins import Conditions, Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.rules.integrity import ADVISED_SEEDS
from rl_regimes.schemas.definitions.regime import DIVIDING_CONDITIONS, REQUIRED_CONDITIONS
from rl_regimes.schemas.submission import BorrowedBaseline, RegimeRuns, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

LESSER_CONDITIONS = [name for name in Conditions.model_fields if name not in DIVIDING_CONDITIONS]


@rule("COR005", principle=3, needs_runs=False, about="references")
def reference_does_not_match(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each reference is the one that was pinned, and shares the score kind, sticky setting and action set.

    Why: a best checkpoint without sticky actions says nothing about a final score with them.

    Test: a pinned submission has the stated hash. Each algorithm that is needed from the references is offered by one
    of them under the same three conditions as the submission's own runs; otherwise it is not borrowed. It is
    `unknown` where a pinned submission is not at hand, or a reference does not state one of them.

    Example: `references = ["papers-200m"]`, whose scores are best checkpoints, beside runs scored at the end.

    Fix: use a reference with your conditions, or train the baselines.
    """
    for pin in submission.altered_references:
        message = f"The reference in {pin.path} is not the one that was pinned as {pin.sha256}."
        yield Ruling("fail", message, "Restore it, or pin it again with what `regimes hash` prints for it now.")
    for pin in submission.absent_references:
        yield Ruling(
            "unknown",
            f"The reference pinned as {pin.sha256} is not at hand.",
            "Get it with `regimes fetch` if it is a pack, or check again with --reference PATH, naming that submission "
            "or a folder that holds it.",
            question="Can you share the submissions that you pinned?",
        )
    for benchmark in submission.benchmarks.values():
        for about, loan in _alike(benchmark.refused_loans, benchmark):
            differences = listing(loan.differences(benchmark))
            fix = "Use a reference with the same conditions, or train these yourself."
            yield Ruling("fail", f"{about} cannot be borrowed: {differences}.", fix)
        for about, loan in _alike(list(benchmark.loans.values()), benchmark):
            if unstated := _unstated(loan, DIVIDING_CONDITIONS):
                yield Ruling(
                    "unknown",
                    f"{about} may not be comparable: the reference does not state {unstated}.",
                    "Use a reference that does, or train these yourself.",
                    question=f"What was {unstated} in {loan.reference}?",
                )


@rule("COR009", principle=3, level="should", needs_runs=False, about="references")
def reference_differs_slightly(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each borrowed algorithm shares the lesser conditions too, and has at least 5 seeds.

    Why: published figures often come from one run, and from another evaluation epsilon or episode cap.

    Test: `eval_epsilon`, `eval_episodes`, `noop_max` and `max_episode_frames` are those of the submission's own runs,
    and there are 5 seeds on each task. For a submission's own runs these are MUST rules; few labs could borrow
    anything if they were here.

    Example: baselines that were evaluated with epsilon 0.001, beside an agent evaluated with 0.05.

    Fix: name the differences beside the results, or train the baselines.
    """
    fix = "Say so beside the results, or train these yourself."
    for benchmark in submission.benchmarks.values():
        loans = list(benchmark.loans.values())
        for about, loan in _alike(loans, benchmark):
            if differences := loan.differences(benchmark, LESSER_CONDITIONS):
                yield Ruling("fail", f"{about}: {listing(differences)}.", fix)
            if unstated := _unstated(loan, LESSER_CONDITIONS):
                question = f"What was {unstated} in {loan.reference}?"
                yield Ruling("unknown", f"{about}: the reference does not state {unstated}.", fix, question=question)
        seeds = {loan.algorithm: submission.seeds(loan.algorithm, benchmark) for loan in loans}
        for number, names in grouped(seeds, seeds.__getitem__).items():
            about = f"In {benchmark.name}, the borrowed scores of {listing(names)}"
            if number is None:
                question = f"How many seeds are behind the scores of {listing(names)}?"
                yield Ruling("unknown", f"{about} are from an unstated number of seeds.", fix, question=question)
            elif number < ADVISED_SEEDS:
                yield Ruling("fail", f"{about} have as few as {count(number, 'seed')} on a task.", fix)


def _alike(loans: Sequence[BorrowedBaseline], benchmark: RegimeRuns) -> Iterator[tuple[str, BorrowedBaseline]]:
    """One loan for each reference and set of conditions, with words that name all of its kind."""
    for first, *others in grouped(loans, lambda loan: (loan.reference, loan.conditions)).values():
        names = listing(loan.algorithm for loan in (first, *others))
        yield f"In {benchmark.name}, {names} from {first.reference}", first


def _unstated(loan: BorrowedBaseline, names: Sequence[str]) -> str:
    required = [name for name in names if name in REQUIRED_CONDITIONS]
    return listing(name for name in required if any(getattr(each, name) is None for each in loan.conditions))
