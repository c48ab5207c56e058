"""What the contract found."""

from typing import Literal

from rl_regimes.schemas.base import Model
from rl_regimes.utils.text import count, printable

MARKS = {"pass": "pass", "fail": "FAIL", "not_applicable": "n/a", "not_reached": "-"}


class Clause(Model):
    name: str
    status: Literal["pass", "fail", "not_applicable", "not_reached"]
    """`not_reached` where another clause's failure leaves no way to judge it."""
    message: str
    fix: str | None = None
    traceback: str | None = None


class ContractReport(Model):
    algorithm: str
    provider: str
    """The distribution and version, or the file, that it came from."""
    regime: str
    task: str
    steps: int
    """The length of each training run that was compared."""
    passed: bool
    clauses: tuple[Clause, ...]

    def __str__(self) -> str:
        lines = [f"{self.algorithm} ({self.provider}) on {self.task} in {self.regime}, {count(self.steps, 'step')}"]
        width = max(len(each.name) for each in self.clauses)
        for each in self.clauses:
            lines.append(f"  {MARKS[each.status]:4}  {each.name:{width}}  {each.message}")
            if each.fix:
                lines.append(f"  {'':4}  {'':{width}}  Fix: {each.fix}")
        for each in self.clauses:
            if each.traceback:
                lines += ["", *each.traceback.splitlines(), ""]
        broken = sum(each.status == "fail" for each in self.clauses)
        lines.append(f"It breaks {count(broken, 'clause')} of the contract." if broken else "It keeps the contract.")
        return "\n".join(map(printable, lines))


class ContractError(AssertionError):
    """An algorithm broke the contract. `report` has every clause."""

    def __init__(self, report: ContractReport) -> None:
        super().__init__(report)
        self.report = report
