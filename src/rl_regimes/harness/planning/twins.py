"""Two algorithms that are one under a study's settings, as DQN and Double-Q can be, are trained once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rl_regimes.harness.cohort import Cohort
from rl_regimes.schemas.files.run import TRAINED_ONCE_WITH, Run


def paired(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """These, where each that repeats another has become that one's `twin`."""
    kept = {_identity(each, each.algorithm.name): each for each in cohorts}
    for cohort in cohorts:
        same_as = cohort.algorithm.same_as and cohort.algorithm.same_as(cohort.training.settings)
        own, other = _identity(cohort, cohort.algorithm.name), _identity(cohort, same_as)
        if other == own or other not in kept or kept[own].twin or kept[other].twin:
            continue
        if kept[other].record.settings == cohort.record.settings:
            kept[other] = replace(kept[other], twin=kept.pop(own))
    return list(kept.values())


def _identity(cohort: Cohort, algorithm: str | None) -> tuple[object, ...]:
    return algorithm, cohort.regime.name, tuple((run.task, run.seed) for run in cohort.runs)


def with_twins_record(run: Run, twin: Cohort | None) -> Iterator[Run]:
    """A finished run's record, and its twin's. Each names the other's algorithm."""
    if twin is None:
        yield run
        return
    yield run.model_copy(update={"arithmetic": run.arithmetic | {TRAINED_ONCE_WITH: twin.algorithm.name}})
    yield run.model_copy(
        update={
            "algorithm": twin.algorithm.name,
            "providers": dict(twin.providers),
            "changed_settings": twin.changed_settings,
            "arithmetic": run.arithmetic | {TRAINED_ONCE_WITH: run.algorithm},
        }
    )
