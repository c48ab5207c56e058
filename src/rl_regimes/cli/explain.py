from typing import Annotated

import typer

from rl_regimes.api.registration import registry
from rl_regimes.cli.common import reporting_errors
from rl_regimes.protocol.benchmark_policy import POLICY_REQUIREMENTS
from rl_regimes.reports.text.markup import TEXT
from rl_regimes.reports.text.rule_pages import rule_page


def explain(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, such as REG001. See `regimes list rules`.")],
) -> None:
    """Explain what a rule requires, why, and how to meet it."""
    if rule in POLICY_REQUIREMENTS:
        typer.echo(TEXT.paragraph(f"{rule}: {POLICY_REQUIREMENTS[rule]}"))
        return
    rules = registry().rules
    with reporting_errors():
        found = rules.find(rule.upper() if rule.upper() in rules else rule, "explain")
    typer.echo(rule_page(found, markdown=False), nl=False)
