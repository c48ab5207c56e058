"""A cohort that runs out of device memory goes on as two halves. The folder notes that, so that a resume does too.

The list of planned cohorts stays as it was, because shards are dealt from it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rl_regimes.harness.cohort import Cohort, cohort_name
from rl_regimes.plugins.tracebacks import explained
from rl_regimes.schemas.files.work import WORK_FOLDER, WORK_FORMAT, CohortRecord, Halving
from rl_regimes.utils.files import write_file

T = TypeVar("T")


def is_out_of_memory(error: BaseException) -> bool:
    """XLA and TensorFlow tell it by a status code in the text, and PyTorch by a class."""
    return "RESOURCE_EXHAUSTED" in str(error) or type(error).__name__ == "OutOfMemoryError"


def halving_path(folder: Path, cohort: CohortRecord) -> Path:
    return folder / WORK_FOLDER / "halved" / f"{cohort_name(cohort)}.json"


def is_halved(folder: Path, cohort: Cohort) -> bool:
    return halving_path(folder, cohort.record).exists()


def note_halving(folder: Path, cohort: Cohort, error: BaseException) -> None:
    note = Halving(format=WORK_FORMAT, cause=explained(error)).model_dump_json() + "\n"
    for each in cohort.with_twin:
        write_file(halving_path(folder, each.record), note)


def halves(cohort: Cohort) -> list[Cohort]:
    twins = halves(cohort.twin) if cohort.twin else (None, None)
    halved_from = cohort.halved_from or len(cohort.runs)
    return [
        replace(cohort, runs=runs, twin=twin, halved_from=halved_from)
        for runs, twin in zip(_in_two(cohort.runs), twins, strict=True)
    ]


def as_trained(folder: Path, cohorts: Iterable[Cohort]) -> Iterator[Cohort]:
    """These, with its halves in place of each that has been halved."""
    for cohort in cohorts:
        yield from as_trained(folder, halves(cohort)) if is_halved(folder, cohort) else [cohort]


def records_as_trained(folder: Path, records: Iterable[CohortRecord]) -> Iterator[CohortRecord]:
    for record in records:
        if halving_path(folder, record).exists():
            yield from records_as_trained(folder, (record.model_copy(update={"runs": x}) for x in _in_two(record.runs)))
        else:
            yield record


def _in_two(runs: Sequence[T]) -> tuple[tuple[T, ...], tuple[T, ...]]:
    middle = (len(runs) + 1) // 2
    return tuple(runs[:middle]), tuple(runs[middle:])
