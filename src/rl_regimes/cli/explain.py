from typing import Annotated

import typer

from rl_regimes.api.registration import registry
from rl_regimes.cli.common import PluginsOption, reporting_errors
from rl_regimes.protocol.benchmark_policy import DEMANDS
from rl_regimes.reports.text.markup import TEXT
from rl_regimes.reports.text.rule_pages import rule_page


def explain(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="An id from `regimes list rules`.")],
    plugins: PluginsOption = None,
) -> None:
    """Say what a rule asks, why, and how to meet it."""
    if rule in DEMANDS:
        typer.echo(TEXT.paragraph(f"{rule}: {DEMANDS[rule]}"))
        return
    rules = registry().rules
    with reporting_errors():
        found = rules.find(rule.upper() if rule.upper() in rules else rule, "explain")
    typer.echo(rule_page(found, markdown=False), nl=False)
