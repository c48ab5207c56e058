"""Integrity: what must be true before any of the five principles means something."""

from collections.abc import Iterator, Sequence

from rl_regimes.analysis.boards import integrity
from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import LEAST_SEEDS, completion_command
from rl_regimes.schemas.definitions.regime import REQUIRED_CONDITIONS
from rl_regimes.schemas.submission import UNSTATED_REGIME, Result, Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

ADVISED_SEEDS = 5

_QUESTIONS = {
    "score_kind": "Are the scores from the final evaluation, from the best checkpoint, or from training?",
    "sticky_action_probability": "Were sticky actions on, and with what probability?",
    "eval_epsilon": "What was the chance of a random action during evaluation?",
    "eval_episodes": "Over how many whole episodes is each run's score taken?",
}


def _sources(results: Sequence[Result]) -> str:
    return listing([result.source for result in results], most=2)


@rule("INT001", principle=0)
def budget_not_kept(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Every run kept to its regime's budget.

    Why: more experience raises a score, and a run that stopped over 5% short is from another regime.

    Test: each run's steps, or its frames if they come to more, are from 95% to 100% of the budget. Logs often stop
    just short: Dopamine's end at 199M frames. Where a table gives no steps, naming the regime declares the budget.

    Example: 102,400 steps in `atari-100k`.

    Fix: train again within the budget, or declare a regime with the budget that was used.
    """
    for benchmark in submission.benchmarks.values():
        if not (regime := benchmark.regime):
            question = "Did every agent train for the same number of steps?"
            yield Ruling("unknown", "No budget is declared.", "Add --regime or a regime column.", question=question)
        elif off := integrity.off_budget(benchmark.results, regime):
            message = (
                f"{regime.name} has a budget of {regime.budget_steps:,} steps, which {count(len(off), 'run')} "
                f"did not keep: {off[0]} took {off[0].steps:,.0f} ({_sources(off)})."
            )
            yield Ruling("fail", message, "Train again for exactly the budget, or declare the regime that was run.")
    if any(result.steps is None for result in submission.results) and UNSTATED_REGIME not in submission.benchmarks:
        yield Ruling("not_applicable", "For runs whose steps are not given, the budget is only declared.")


@rule("INT002", principle=0)
def duplicate_run(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """No run appears twice.

    Why: a run loaded twice passes for two seeds.

    Test: no two scores share their algorithm, regime, task and seed, unless they are points of one curve or differ in
    score kind, sticky setting or action set. A published mean beside its own runs counts them twice.

    Example: a run's file copied under another name.

    Fix: keep one of each.
    """
    if found := integrity.duplicates(submission.results):
        first = found[0]
        more = f" So do {count(len(found) - 1, 'other run')}." if found[1:] else ""
        message = f"{first[0]} appears {len(first)} times in {first[0].regime}: {_sources(first)}.{more}"
        yield Ruling("fail", message, "Keep one of each, or tell them apart with a seed, regime, step or frame column.")


@rule("INT003", principle=0)
def score_not_finite(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Every score is finite.

    Why: leaving out a run that diverged flatters the algorithm.

    Test: no score is NaN or infinite, or 1e100 or more in size.

    Example: `nan` in the score column.

    Fix: report what the policy earns. One whose weights diverged still plays, and has a score.
    """
    if found := integrity.not_finite(submission.results):
        message = f"The score of {found[0]} is {found[0].score}; not finite: {_sources(found)}."
        yield Ruling("fail", message, "Report the score that the policy really earns.")


@rule("INT004", principle=0, needs_runs=False)
def conditions_not_stated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """The score kind, sticky actions, evaluation epsilon and evaluation episodes are stated.

    Why: tools differ in each of them, and each moves scores.

    Test: each of the submission's own runs has `score_kind`, `sticky_action_probability`, `eval_epsilon` and
    `eval_episodes`, from its file, its row or the manifest. The other conditions are assumed to be the regime's.

    Example: a table of scores with no manifest.

    Fix: add them as columns, or as `conditions` in the regime's section.
    """
    for benchmark in submission.benchmarks.values():
        stated = [conditions.stated() for conditions in benchmark.own_conditions]
        if missing := [name for name in REQUIRED_CONDITIONS if any(name not in each for each in stated)]:
            section = f"[regimes.{benchmark.name if benchmark.regime else 'NAME'}]"
            fix = f"Add them as columns, or to conditions = {{ ... }} in the manifest's {section} section."
            question = " ".join(_QUESTIONS[name] for name in missing)
            yield Ruling("unknown", f"Not stated for {benchmark.name}: {listing(missing)}.", fix, question=question)


@rule("INT005", principle=0, needs_runs=False)
def too_few_seeds(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each algorithm has at least 3 seeds on each task.

    Why: with fewer, luck cannot be told from merit.

    Test: each of the submission's own algorithms has 3 seeds on each task of the suite that it ran. For published
    means the count is `seeds` in its section.

    Example: one run on each game.

    Fix: train more seeds.
    """
    yield from _seed_shortfalls(LEAST_SEEDS, submission, registry)


def _seed_shortfalls(least: int, submission: Submission, registry: Registry) -> Iterator[Ruling]:
    for benchmark in submission.benchmarks.values():
        own = [name for name in benchmark.by_algorithm if name not in benchmark.loans]
        fewest = {name: submission.seeds(name, benchmark) for name in own}
        for number, names in grouped(fewest, fewest.__getitem__).items():
            if number is None:
                yield Ruling(
                    "unknown",
                    f"The number of seeds behind the means of {listing(names)} is not stated.",
                    "Add a seed column, or seeds = N to each [algorithms.NAME] section.",
                    question="How many seeds are behind each mean, and can you share each run's score?",
                )
            elif 0 < number < least:
                message = f"{benchmark.name} has as few as {count(number, 'seed')} on a task for {listing(names)}."
                command = completion_command(submission, registry, benchmark, names, least)
                yield Ruling("fail", message, f"Train at least {least}.", command)


@rule("INT008", principle=0, level="should", needs_runs=False)
def few_seeds(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each algorithm has at least 5 seeds on each task.

    Why: bootstrap intervals from fewer runs are too narrow.

    Test: as INT005, with 5 in place of 3.

    Example: the demo, which trains 3 to be quick.

    Fix: train more seeds.
    """
    yield from _seed_shortfalls(ADVISED_SEEDS, submission, registry)


@rule("INT009", principle=0, level="should", needs_runs=False)
def score_not_final(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Scores come from the final evaluation.

    Why: the best checkpoint is picked on the test itself, and training returns include exploration.

    Test: the `score_kind` of the submission's own runs is `final`.

    Example: the best of 200 evaluations, as most papers at 200M frames report.

    Fix: evaluate the frozen policy at the end of training.
    """
    for benchmark in submission.benchmarks.values():
        for kind in dict.fromkeys(conditions.score_kind for conditions in benchmark.own_conditions):
            if kind is None:
                message = f"The score kind in {benchmark.name} is not stated."
                question = "If these are not the scores of the final evaluation, what are those?"
                yield Ruling("unknown", message, "State score_kind.", question=question)
            elif kind != "final":
                message = f"{benchmark.name} has scores of kind {kind}."
                yield Ruling("fail", message, "Evaluate the frozen policy at the end of training.")
