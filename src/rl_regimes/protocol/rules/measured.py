"""Integrity of measured runs: none failed, no seed or episode was picked, and stored actions earn their scores."""

from collections.abc import Iterator

from rl_regimes.analysis.boards.integrity import failures_in_words, skipped_seeds
from rl_regimes.environments.episodes import selection_fault
from rl_regimes.plugins import Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.protocol.fix_commands import completion_command
from rl_regimes.schemas.submission import Submission
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import count, listing

TRAIN_AGAIN = "Restore the file, or delete it and train that run again."
MOST_RUNS_NAMED = 10


@rule("INT006", principle=0)
def seed_skipped(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Measured runs have seeds 0 to N-1, with no gap.

    Why: otherwise the unlucky seeds could be dropped.

    Test: in each regime, an algorithm has every seed up to its highest, on each task that it was measured on. The
    seeds of a table are only labels, and are not held to this.

    Example: seeds 0, 2, 3 and 4.

    Fix: run the command that the finding gives.
    """
    if not any(result.run for result in submission.results):
        yield Ruling("not_applicable", "No run was measured, and declared seeds are only labels.")
    for benchmark in submission.benchmarks.values():
        for name in benchmark.by_algorithm:
            if skipped := skipped_seeds(benchmark.results_of(name)):
                gaps = listing((f"seed {seed} on {task}" for task, seed in skipped.items()), most=4)
                message = f"In {benchmark.name}, {name} has later seeds and lacks {gaps}."
                command = completion_command(submission, registry, benchmark, [name])
                yield Ruling("fail", message, "Train the missing seeds.", command)


@rule("INT007", principle=0)
def episodes_not_the_protocols(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Stored episodes have the protocol's seeds, and the final evaluation is whole.

    Why: otherwise the unlucky episodes could be dropped, or an earlier evaluation passed off as the last.

    Test: each episode's seed is the one derived from its task, run seed, step and index. The last evaluation is at
    the end of training, has `eval_episodes` episodes, and keeps their actions. This needs no emulator, so every check
    does it. In a built-in regime the number of episodes is the regime's, and a best checkpoint is picked from exactly
    the regime's evaluations.

    Example: 99 episodes, with the worst of the 100 removed.

    Fix: restore the run's file, or delete it and train that run again.
    """
    if not any(result.run for result in submission.results):
        yield Ruling("not_applicable", "No run was measured, so there are no stored episodes.")
    faults = [
        (result, fault)
        for benchmark in submission.benchmarks.values()
        for result in benchmark.results
        if (fault := selection_fault(result, benchmark))
    ]
    for fault, found in grouped(faults, lambda pair: pair[1]).items():
        yield Ruling("fail", f"In {listing((result.source for result, _ in found), most=2)}, {fault}.", TRAIN_AGAIN)


@rule("INT010", principle=0)
def episode_does_not_replay(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Stored episodes replay to their scores and lengths.

    Why: a score in a file can be typed, and actions that earn it cannot.

    Test: with `--replay`, each episode of each run's last evaluation is emulated again from its seed and its actions.
    It must end at its last action, with the stored score. `--replay-sample N` tries N of them. It is `unknown` where
    the emulator's version or the ROM is not the run's, and does not apply without either flag. A control task
    computes in floating point, so an episode that goes astray on a machine with another `rounding` fingerprint than
    the run's is `unknown` too.

    Example: a stored score of 21 whose actions earn 18.

    Fix: restore the run's file, or delete it and train that run again.
    """
    if submission.replays is None:
        yield Ruling("not_applicable", "Episodes are emulated again only with --replay.")
        return
    if not submission.replays:
        yield Ruling("not_applicable", "No run was measured, so there is nothing to replay.")
        return
    faulty = {source: replay.faults for source, replay in submission.replays.items() if replay.faults}
    for source, (first, *others) in list(faulty.items())[:MOST_RUNS_NAMED]:
        more = f" It has {count(len(others), 'other episode')} at fault." if others else ""
        yield Ruling("fail", f"In {source}, {first}.{more}", TRAIN_AGAIN)
    if rest := list(faulty)[MOST_RUNS_NAMED:]:
        yield Ruling("fail", f"Episodes are also at fault in {listing(rest, most=2)}.", TRAIN_AGAIN)

    obstacles = {source: replay.obstacle for source, replay in submission.replays.items() if replay.obstacle}
    for obstacle, sources in grouped(obstacles, obstacles.__getitem__).items():
        yield Ruling(
            "unknown",
            f"{count(len(sources), 'run')} cannot be replayed here: {obstacle} ({listing(sources, most=1)}).",
            "Install what the runs were made with, and check again.",
            question="Which emulator, at which version, were the runs made with?",
        )
    if earlier := [
        each.source
        for each in submission.results
        if each.run and each.score != each.run.evaluations[-1].score and each.conditions.score_kind == "best_checkpoint"
    ]:
        message = f"The score of {count(len(earlier), 'run')} is from an earlier evaluation, which keeps no actions."
        yield Ruling("not_applicable", message)
    if not faulty and not obstacles:
        episodes = count(sum(replay.episodes for replay in submission.replays.values()), "episode")
        yield Ruling("pass", f"{episodes} replayed to the stored score and length.")


@rule("INT011", principle=0)
def run_failed(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """No run failed.

    Why: the seeds that crash or diverge are seldom the lucky ones, so a score over the others flatters the algorithm.

    Test: each record under `failures/` has a measured run of the same algorithm, regime, task and seed. Until it has,
    that entry has no metric on any suite with that task, and no claim about it can be tested.

    Example: seed 4 of five diverged, and seeds 0 to 3 finished.

    Fix: mend the cause that the log shows, and train the run again. An algorithm is withdrawn only whole, by deleting
    its files under both `runs/` and `failures/`.
    """
    for benchmark in submission.benchmarks.values():
        for name in benchmark.by_algorithm:
            results = benchmark.results_of(name)
            failures = [(each.failure.cause, each.failure.log or each.source) for each in results if each.failure]
            if not failures:
                continue
            causes = listing(dict.fromkeys(f"{cause.rstrip('.'):.200}" for cause, _ in failures), most=2)
            logs = listing((log for _, log in failures), most=MOST_RUNS_NAMED)
            message = f"In {benchmark.name}, {name} {failures_in_words(results)}: {causes}. See {logs}."
            if name in benchmark.loans:
                yield Ruling("fail", message, f"Pin a reference in which {name} finished, or train it yourself.")
            else:
                command = completion_command(submission, registry, benchmark, [name], least=1)
                yield Ruling("fail", message, "Mend the cause, and train those runs again.", command)
