"""Writes the files that are generated from the code: rule pages and JSON Schemas. Run it with `make generated`."""

from pathlib import Path

from rl_regimes.protocol.rules import RULES
from rl_regimes.reports.text.rule_pages import rule_index, rule_page
from rl_regimes.schemas.json_schemas import MODELS, json_schema

ROOT = Path(__file__).parents[1]


def generated():
    return {
        ROOT / "protocol/rules/README.md": rule_index(RULES),
        **{ROOT / f"protocol/rules/{rule.name}.md": rule_page(rule, markdown=True) for rule in RULES},
        **{ROOT / f"schemas/{name}.json": json_schema(name) for name in MODELS},
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
