"""Writes a page for each baseline, and the table of their settings that the checker reads. Run `make generated`."""

import inspect
import json
from pathlib import Path

import rl_regimes
from rl_regimes.api.registration import registry
from rl_regimes.harness.planning.plan import default_settings
from rl_regimes.protocol.regimes import REGIMES
from rl_regimes.readers.references.packs import shipped_packs
from rl_regimes.reports.text.markup import MARKDOWN
from rl_regimes.schemas.submission import CORE_ALGORITHMS

FOLDER = Path(__file__).parents[1] / "baselines"
SETTINGS_FILE = FOLDER.parent / "src/rl_regimes/schemas/definitions/baseline_settings.json"
SAMPLE_TASKS = {
    "atari-100k": "alien",
    "atari-200m": "alien",
    "control-high": "Acrobot-v1",
    "minatar-100k": "minatar_seaquest",
    "minatar-1m": "minatar_seaquest",
}
HEADERS = ["atari-100k, atari-1m", "atari-200m", "control-low, control-high", "minatar-100k", "minatar-1m"]


def settings(algorithm):
    columns = [default_settings(algorithm, registry().regimes[name]).model_dump(mode="json") for name in SAMPLE_TASKS]
    rows = [[name, *(json.dumps(column[name]).strip('"') for column in columns)] for name in columns[0]]
    return MARKDOWN.table(["setting", *HEADERS], rows)


def capacity(algorithm):
    columns = []
    for name, task in SAMPLE_TASKS.items():
        regime = registry().regimes[name]
        spec = registry().families[regime.family].spec(task, regime.conditions)
        columns.append(algorithm.standard_capacity(regime, spec).model_dump(exclude_none=True))
    rows = [
        [name.replace("_", " "), *(each[name] if name == "representation" else f"{each[name]:,}" for each in columns)]
        for name in columns[0]
    ]
    return MARKDOWN.table(["", *HEADERS], rows)


def results(algorithm, studies):
    rows = [
        [board.regime, changes(algorithm, board, runs), place(row, board), task, str(score.runs), f"{score.mean:,.1f}"]
        for runs, boards in studies
        for board in boards
        for row in board.rows
        for task, score in row.tasks.items()
        if row.algorithm == algorithm.name
    ]
    headers = ["regime", "changed settings", "rank by median", "task", "runs", "mean score"]
    return MARKDOWN.table(headers, rows, right=headers[-2:])


def changes(algorithm, board, runs):
    own = [run for run in runs if (run.algorithm, run.regime) == (algorithm.name, board.regime)]
    return ", ".join(sorted({f"{name} = {run.settings[name]}" for run in own for name in run.changed_settings})) or "-"


def place(row, board):
    ranked = sum(each.rank is not None for each in board.rows)
    return f"{row.rank} of {ranked}" if row.rank and ranked > 1 else "-"


def page(algorithm, studies):
    source = inspect.getmodule(algorithm.load().method)
    file = Path(source.__file__).name
    builds_on = algorithm.builds_on
    parent = f", as its difference from [`{builds_on}`]({builds_on}.md)" if builds_on in CORE_ALGORITHMS else ""
    parts = [
        f"<!-- Written by scripts/baseline_pages.py. -->\n# {algorithm.name}",
        inspect.getdoc(source),
        f"The code is [{file}](../src/rl_regimes/baselines/{file}){parent}.",
        "## Settings",
        "[The overview](../docs/baselines.md) gives their sources, and the departures that all seven share.",
        settings(algorithm),
        "## Capacity",
        "With Alien's 18 actions on Atari, on Acrobot for control, and on Seaquest for MinAtar.",
        capacity(algorithm),
        "## Results",
        "From [the published runs](README.md), whose page says how far to trust them.",
        results(algorithm, studies),
    ]
    return "\n\n".join(parts) + "\n"


def standard_settings():
    """Return every baseline's settings in every built-in regime as JSON, with one line for each."""
    regimes = []
    for regime in REGIMES:
        lines = (
            f'  "{name}": {default_settings(registry().algorithms[name], regime).model_dump_json()}'
            for name in CORE_ALGORITHMS
        )
        head = f'"{regime.name}": {{"family": "{regime.family}", "version": {regime.version}, "settings": {{'
        regimes.append("\n".join([head, ",\n".join(lines), "}}"]))
    return "{\n" + ",\n".join(regimes) + "\n}\n"


def generated():
    submissions = [
        *sorted(path.parent for path in FOLDER.glob("*/submission.toml")),
        *dict.fromkeys(pack.name for pack in shipped_packs()),
    ]
    studies = [
        ([result.run for result in rl_regimes.load(each).results], rl_regimes.leaderboard(each).boards)
        for each in submissions
    ]
    pages = {FOLDER / f"{name}.md": page(registry().algorithms[name], studies) for name in CORE_ALGORITHMS}
    return pages | {SETTINGS_FILE: standard_settings()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
