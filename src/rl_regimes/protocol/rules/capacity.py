"""Principle IV: capacity is reported."""

from collections.abc import Callable, Iterator

from rl_regimes.plugins import Capacity, Ruling, rule
from rl_regimes.plugins.registry import Registry
from rl_regimes.readers.references.bundled import bundled_manifests
from rl_regimes.schemas.definitions.capacity import COSTS
from rl_regimes.schemas.submission import Submission, largest_measured_capacity
from rl_regimes.utils.collections import grouped
from rl_regimes.utils.text import listing


@rule("CAP001", principle=4)
def capacity_not_reported(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each algorithm has a parameter count and a value representation.

    Why: richer representations need more data, so capacity is what explains a change of rank.

    Test: each algorithm has `parameters` and a `representation`, measured or declared. `scalar`, `categorical`,
    `quantile` and `implicit_quantile` need `outputs_per_action`, and `other` needs a `description`. What a bundled
    reference does not say is not the submitter's debt.

    Example: a table of scores with no manifest.

    Fix: write `capacity` in the algorithm's section. For a core baseline with the built-in network, it is
    `"standard"`.
    """
    for fields, names in _lacking(submission, Capacity.missing, bundled=False).items():
        fix = (
            'In each [algorithms.NAME] section, write capacity = { parameters = ..., representation = "...", '
            'outputs_per_action = ... }, or capacity = "standard" for a core baseline with the built-in network.'
        )
        question = f"For {listing(names)}: how many parameters has the network, and how does it represent values?"
        yield Ruling("unknown", f"The capacity of {listing(names)} lacks {fields}.", fix, question=question)


def _lacking(
    submission: Submission, missing: Callable[[Capacity], list[str]], *, bundled: bool
) -> dict[str, list[str]]:
    """Algorithms, by the fields that they lack in some regime. `bundled` says whether to look at bundled ones."""
    lacking: dict[str, list[str]] = {}
    for benchmark in submission.benchmarks.values():
        for name in benchmark.by_algorithm:
            loan = benchmark.loans.get(name)
            if loan and loan.reference in bundled_manifests() and not bundled:
                continue
            if all(result.failure for result in benchmark.results_of(name)):  # Its runs will bring the figures.
                continue
            if fields := missing(submission.capacity(name, benchmark) or Capacity()):
                lacking[name] = fields
    return grouped(lacking, lambda name: listing(lacking[name]))


@rule("CAP002", principle=4)
def capacity_misstated(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Declared capacity agrees with what the harness measured.

    Why: a declared figure is what readers see, and the measured one is what was trained.

    Test: each declared figure equals the measured one, on the task where the network is largest. It does not apply
    where no run was measured.

    Example: `capacity = "standard"` for a baseline that was trained with wider layers.

    Fix: remove the declaration. Measured runs carry their own figures.
    """
    if not any(result.run for result in submission.results):
        yield Ruling("not_applicable", "No run was measured, so declared capacity has nothing to agree with.")
    for benchmark in submission.benchmarks.values():
        for name in benchmark.by_algorithm:
            results = [result for result in benchmark.results_of(name) if result.run]
            measured = largest_measured_capacity(results)
            declared = submission.declared_capacity(name, benchmark, {result.task for result in results})
            if not (measured and declared):
                continue
            differences = [
                f"{field} is declared as {stated} and measured as {getattr(measured, field)}"
                for field, stated in declared.model_dump(exclude={"description"}, exclude_none=True).items()
                if getattr(measured, field) not in (None, stated)
            ]
            if differences:
                fix = f"Remove capacity from {submission.section(name)}: its runs carry the measured figures."
                yield Ruling("fail", f"For {name} in {benchmark.name}, {listing(differences)}.", fix)


@rule("CAP003", principle=4, level="should")
def cost_not_reported(submission: Submission, registry: Registry) -> Iterator[Ruling]:
    """Each algorithm has its FLOPs per action and per update, and its updates per step.

    Why: a budget counts experience, not computation, and more updates on the same data can raise a score.

    Test: `flops_per_action`, `flops_per_update` and `updates_per_step` are measured or declared. A multiply-add of a
    matrix product or a convolution counts 2, and a backward pass counts as two forward passes.

    Example: an agent that takes 8 updates for each step is set against baselines that take 1, and does not say so.

    Fix: add the three figures to the algorithm's `capacity`.
    """
    lacking = _lacking(
        submission, lambda capacity: [name for name in COSTS if getattr(capacity, name) is None], bundled=True
    )
    for fields, names in lacking.items():
        yield Ruling(
            "unknown",
            f"The cost of {listing(names)} lacks {fields}.",
            "Add them to capacity = { ... } in each [algorithms.NAME] section.",
            question=f"For {listing(names)}: what do an action and an update cost, and how many updates has a step?",
        )
