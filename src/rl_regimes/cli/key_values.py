"""KEY=VALUE flags."""

import tomllib
from typing import Annotated, Any

import typer

from rl_regimes.utils.errors import InputError, Problem

SettingsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; ALGORITHM.KEY=VALUE for one algorithm."),
]


def assigned(assignments: list[str] | None, flag: str = "--set", example: str = "learning_rate=1e-4") -> dict[str, Any]:
    if malformed := [text for text in assignments or () if "=" not in text]:
        fix = f"write KEY=VALUE, as in {flag} {example}."
        raise InputError(*(Problem(f"{flag} {text}", "there is no value.", fix) for text in malformed))
    return {key.strip(): _value(text.strip()) for key, _, text in (each.partition("=") for each in assignments or ())}


def _value(text: str) -> Any:
    """As in TOML, but forgiving of what people type at a shell: adam, True, .5 and 1e5."""
    try:
        number = float(text)
        return int(number) if number.is_integer() else number
    except ValueError:
        pass
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
