"""A rule is one small function with a permanent id; its docstring is its page."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from rl_regimes.schemas.results.report import PRINCIPLES, Level, Status
from rl_regimes.schemas.submission import Submission

if TYPE_CHECKING:
    from rl_regimes.plugins.registry import Registry


@dataclass(frozen=True)
class Ruling:
    """One thing that a rule found. `unknown` means that the submitter owes a fact."""

    status: Status
    message: str
    fix: str | None = None
    command: str | None = None
    question: str | None = None
    """What a reviewer would ask the authors, to settle an `unknown`."""


Topic = Literal["claims", "proposals", "references"]
Judge = Callable[[Submission, "Registry"], Iterable[Ruling]]


@dataclass(frozen=True)
class Rule:
    name: str
    principle: int
    level: Level
    requirement: str
    """The first paragraph of the docstring, and the message of a pass."""
    judge: Judge
    """Yields nothing if all is well."""
    sections: Mapping[str, str] = field(default_factory=dict)
    """The docstring's other paragraphs, by the word that opens them: `Why:`, `Test:`, `Example:` or `Fix:`."""
    needs_runs: bool = True
    """If not, it can judge a study that is yet to be trained."""
    about: Topic | None = None
    """What it judges, if a submission may have none of that. The pass then says so."""

    def __post_init__(self) -> None:
        if self.principle not in PRINCIPLES or self.level not in ("must", "should"):
            raise ValueError(f"rule {self.name}: the principle is 0 to 5, and the level 'must' or 'should'")


def rule(
    name: str, *, principle: int, level: Level = "must", needs_runs: bool = True, about: Topic | None = None
) -> Callable[[Judge], Rule]:
    def define(judge: Judge) -> Rule:
        requirement, *paragraphs = (" ".join(each.split()) for each in (inspect.getdoc(judge) or name).split("\n\n"))
        sections: dict[str, str] = {}
        for paragraph in paragraphs:
            labelled = re.fullmatch(r"(Why|Test|Example|Fix): (.*)", paragraph)
            label, text = labelled.groups() if labelled else ("Notes", paragraph)
            sections[label] = f"{sections.get(label, '')} {text}".strip()
        return Rule(name, principle, level, requirement, judge, sections, needs_runs, about)

    return define
