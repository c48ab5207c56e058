"""Splits a cohort that runs out of device memory in two, and records the split so that a resume repeats it.

The list of planned cohorts does not change, because shards are assigned from it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rl_regimes.harness.cohort import Cohort, cohort_name
from rl_regimes.plugins.tracebacks import error_summary
from rl_regimes.schemas.files.work import WORK_FOLDER, WORK_FORMAT, CohortRecord, Halving
from rl_regimes.utils.files import write_file

T = TypeVar("T")


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether a device ran out of memory. XLA and TensorFlow give only a status code in the error's text."""
    return "RESOURCE_EXHAUSTED" in str(error) or type(error).__name__ == "OutOfMemoryError"


def halving_path(folder: Path, cohort: CohortRecord) -> Path:
    return folder / WORK_FOLDER / "halved" / f"{cohort_name(cohort)}.json"


def is_halved(folder: Path, cohort: Cohort) -> bool:
    return halving_path(folder, cohort.record).exists()


def record_halving(folder: Path, cohort: Cohort, error: BaseException) -> None:
    note = Halving(format=WORK_FORMAT, cause=error_summary(error)).model_dump_json() + "\n"
    for member in cohort.with_twin:
        write_file(halving_path(folder, member.record), note)


def halves(cohort: Cohort) -> list[Cohort]:
    twins = halves(cohort.twin) if cohort.twin else (None, None)
    halved_from = cohort.halved_from or len(cohort.runs)
    return [
        replace(cohort, runs=runs, twin=twin, halved_from=halved_from)
        for runs, twin in zip(_in_two(cohort.runs), twins, strict=True)
    ]


def with_halves(folder: Path, cohorts: Iterable[Cohort]) -> Iterator[Cohort]:
    """Yield the cohorts, with each one that has been split replaced by its halves."""
    for cohort in cohorts:
        yield from with_halves(folder, halves(cohort)) if is_halved(folder, cohort) else [cohort]


def records_with_halves(folder: Path, records: Iterable[CohortRecord]) -> Iterator[CohortRecord]:
    """Yield the records of cohorts, with each one that has been split replaced by those of its halves."""
    for record in records:
        if halving_path(folder, record).exists():
            parts = (record.model_copy(update={"runs": runs}) for runs in _in_two(record.runs))
            yield from records_with_halves(folder, parts)
        else:
            yield record


def _in_two(runs: Sequence[T]) -> tuple[tuple[T, ...], tuple[T, ...]]:
    middle = (len(runs) + 1) // 2
    return tuple(runs[:middle]), tuple(runs[middle:])
