"""What `check` returns."""

from collections.abc import Iterable
from typing import Literal

from rl_regimes.schemas.base import Model
from rl_regimes.schemas.definitions.evidence import Evidence
from rl_regimes.schemas.display import ShownInNotebooks
from rl_regimes.schemas.results.claims import Gain, JudgedClaim
from rl_regimes.schemas.submission import Kind
from rl_regimes.utils.text import count

Level = Literal["must", "should"]
Status = Literal["pass", "fail", "unknown", "not_applicable"]
Verdict = Literal["compliant", "non_compliant", "incomplete"]
RegimeKind = Literal["standard", "custom", "trial", "unstated"]

PRINCIPLES = {
    1: "Rankings change with the regime",
    2: "Comparators are chosen without that assumption",
    3: "Core algorithms are included",
    4: "Capacity is reported",
    5: "Task sets are not chosen on that assumption",
    0: "Integrity",
}
NUMERALS = ("0", "I", "II", "III", "IV", "V")


class Finding(Model):
    """One thing that a rule found."""

    rule: str
    """The rule's permanent id."""
    principle: Literal[0, 1, 2, 3, 4, 5]
    """0 is integrity."""
    level: Level
    """A SHOULD that does not pass is a warning."""
    status: Status
    """`unknown`: the submitter owes a fact. `not_applicable`: this check cannot reach the rule."""
    message: str
    """What was found."""
    requirement: str = ""
    """What the rule asks."""
    why: str | None = None
    """Why it matters."""
    fix: str | None = None
    """The edit that mends it."""
    command: str | None = None
    """The command that mends it."""
    question: str | None = None
    """What a reviewer would ask the authors, to settle an `unknown`."""

    @property
    def objects(self) -> bool:
        """True if the status is `fail` or `unknown`, so that the submitter has something to mend or to state."""
        return self.status in ("fail", "unknown")

    @property
    def detail(self) -> str | None:
        """The message, or None for a plain pass, whose message is only a copy of `requirement`."""
        # Derived, because a stored flag would have to be in the JSON to survive being read back.
        return None if self.message == self.requirement else self.message


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    statuses = {finding.status for finding in findings if finding.level == "must"}
    return "non_compliant" if "fail" in statuses else "incomplete" if "unknown" in statuses else "compliant"


class PrincipleVerdict(Model):
    """The verdict of one principle's MUST rules."""

    principle: int
    """1 to 5, or 0 for integrity."""
    title: str
    """The principle in words."""
    verdict: Verdict
    """Drawn as the whole verdict is."""


class EntryFacts(Model):
    """One algorithm in one regime."""

    algorithm: str
    """Its id, or its name as the submission spells it."""
    evidence: Evidence
    """The weakest among its runs."""
    reference: str | None
    """The reference that lent it, if it is not the submission's own."""
    variant: bool
    """Whether it is a core baseline with changed settings."""
    seeds: int | None
    """The fewest on a task. Null if that is not stated."""
    metrics: dict[str, float | None]
    """Point estimates on the suite. Null where the scores cannot give one."""


class Scope(Model):
    """One regime and suite that a verdict speaks of."""

    regime: str
    """The regime's name."""
    regime_kind: RegimeKind
    """Only a `standard` one is the protocol's."""
    suite: str
    """The suite's name."""
    custom_suite: bool
    """Whether the submitter defined it."""
    reference_table: str
    """The scores by which tasks are normalised."""
    changed_conditions: tuple[str, ...]
    """Each as name=value, where it is not the regime's default."""
    evidence: Evidence
    """The weakest among its entries."""
    entries: tuple[EntryFacts, ...]
    """Every algorithm that is compared there."""


class ReplaySummary(Model):
    """How much of a submission was emulated again."""

    replayed_episodes: int
    """Those that were tried, whether or not they agreed."""
    stored_episodes: int
    """All those of the runs' last evaluations."""


class PolicyVerdict(Model):
    """How a submission stands with a keeper's policy."""

    title: str
    """The policy's title, or its path."""
    verdict: Verdict
    """Of the policy's demands alone."""
    findings: tuple[Finding, ...]
    """At least one for each demand."""


class Report(Model, ShownInNotebooks):
    """The output of `regimes check --format json`."""

    protocol: str
    """The version of the standard that was applied."""
    title: str
    """The submission's title, or its path."""
    kind: Kind
    """What was checked: a submission's folder, a bare table, or a study that is yet to be run."""
    verdict: Verdict
    """The standard's verdict, or the worse of it and the policy's. The exit status follows this."""
    standard_verdict: Verdict
    """By the standard's MUST rules alone."""
    scope: tuple[Scope, ...]
    """The regimes, suites and evidence that the verdict speaks of."""
    principles: tuple[PrincipleVerdict, ...]
    """A verdict for each principle."""
    findings: tuple[Finding, ...]
    """At least one for every rule of the standard, passes too."""
    plugin_findings: tuple[Finding, ...]
    """From plugins' rules, which never change the standard's verdict."""
    claims: tuple[JudgedClaim, ...]
    """Each claim of the manifest."""
    gains: tuple[Gain, ...]
    """Of the proposed algorithm, and of any other with a claim, over every entry that can be compared."""
    replay: ReplaySummary | None
    """Null unless a replay was asked for."""
    policy: PolicyVerdict | None
    """Null unless a policy was given."""
    unjudged_trials: tuple[str, ...]
    """Trials beside the real regimes. The verdict says nothing of them."""
    unread_columns: tuple[str, ...]
    """Columns of the tables that mean nothing to the checker."""

    def __repr__(self) -> str:
        findings = (*self.findings, *(self.policy.findings if self.policy else ()))
        must = [finding for finding in findings if finding.level == "must"]
        failed = {finding.rule for finding in must if finding.status == "fail"}
        unknown = {finding.rule for finding in must if finding.status == "unknown"} - failed
        warned = {finding.rule for finding in self.findings if finding.level == "should" and finding.objects}
        rules = f"{len(failed)} failed, {len(unknown)} unknown, {count(len(warned), 'warning')}"
        return f"<Report on {self.title!r}: {self.verdict} (rules: {rules})>"
