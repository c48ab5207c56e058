"""The commented manifest that `regimes init` writes. It states what a table shows and leaves the rest to be said."""

import tomllib
from collections.abc import Iterator, Sequence

import tomlkit

from rl_regimes.schemas.definitions.regime import REQUIRED_CONDITIONS, Conditions, Suite
from rl_regimes.schemas.files.manifest import PROTOCOL_VERSION
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.text import listing

SCHEMA_NAME = "submission.schema.json"

_CHOICES = {
    "score_kind": '"final", "best_checkpoint" or "training"',
    "sticky_action_probability": "0.0 without sticky actions; with them it is usually 0.25",
    "eval_epsilon": "the chance of a random action in evaluation",
    "eval_episodes": "whole episodes behind each run's score",
}
_USUAL = Conditions(score_kind="final", sticky_action_probability=0.0, eval_epsilon=0.05, eval_episodes=100)
_CAPACITY = '{ parameters = 1_000_000, representation = "scalar", outputs_per_action = 1 }'


def starter_manifest(
    table: Submission | None, table_names: Sequence[str], *, regime: str | None, proposes: str | None
) -> str:
    """`table` is what the files `table_names`, beside the manifest, hold together."""
    names = table.algorithms if table else [proposes or "my-agent", *CORE_ALGORITHMS]
    proposes = table.manifest.proposes if table else proposes
    example = proposes or next((name for name in names if name not in CORE_ALGORITHMS), names[0])
    regimes = [each.name for each in table.benchmarks.values() if each.regime] if table else [regime] if regime else []
    lines = [
        f"#:schema ./{SCHEMA_NAME}",
        "# A line that is commented out is a fact that only you know, shown with an example value.",
        "# `regimes check` names those that are still owed.",
        "",
        f"protocol = {_quoted(PROTOCOL_VERSION)}",
        '# title = "..."',
        _line("proposes", _quoted(example), "leave it out for a study of baselines", known=bool(proposes)),
        _line("scores", _array(table_names), "columns: algorithm, task, seed, score", known=bool(table)),
        '# references = ["papers-200m"]  # baselines that you did not train: see `regimes list references`',
    ]
    for benchmark in table.benchmarks.values() if table else [None]:
        lines += ["", *_regime(benchmark, regime)]
    for name in names:
        proposed = name == proposes or (name == example and name not in CORE_ALGORITHMS)
        lines += ["", *_algorithm(name, table, proposed=proposed)]
    rival = next((name for name in ("dueling", *names) if name in names and name != example), "all")
    lines += [
        "",
        "# [[claims]]",
        f"# algorithm = {_quoted(example)}",
        f'# beats = {_quoted(rival)}  # or "all"',
        f"# regimes = {_array(regimes or ['atari-100k'])}",
        '# metric = "median"',
        "# gain = 0.1  # optional: (ours - theirs) / |theirs|",
    ]
    return "\n".join(lines) + "\n"


def extended_manifest(text: str, before: Submission, after: Submission, table_name: str) -> str:
    """A manifest that its owner has written in, with one more table and sections for what only that table has."""
    document = tomlkit.parse(text)
    document.setdefault("scores", tomlkit.array()).append(table_name)
    lines = []
    for name, benchmark in after.benchmarks.items():
        if benchmark.regime and name not in (*before.benchmarks, *before.manifest.regimes):
            lines += ["", *_regime(benchmark, None)]
    for name in after.algorithms:
        if name not in (*before.algorithms, *before.manifest.algorithms):
            lines += ["", *_algorithm(name, after, proposed=False)]
    listed = document.as_string()
    extended = "\n".join([listed.removesuffix("\n"), *lines, ""])
    try:
        tomllib.loads(extended)
    except tomllib.TOMLDecodeError:  # Inline tables cannot be added to, and the sections are only a convenience.
        return listed
    return extended


def _regime(benchmark: RegimeRuns | None, given: str | None) -> Iterator[str]:
    regime = benchmark and benchmark.regime
    name = regime.name if regime else given
    off = "" if name else "# "
    yield f"{off}[regimes.{_key(name or 'atari-100k')}]  # naming one declares its budget: `regimes list regimes`"
    if benchmark:
        yield f"{off}suite = {_quoted(benchmark.suite.name)}"
    for condition in REQUIRED_CONDITIONS:
        stated = {getattr(each, condition) for each in benchmark.own_conditions} if benchmark else {None}
        if None in stated:
            usual = getattr(regime.conditions.over(_USUAL) if regime else _USUAL, condition)
            yield f"# conditions.{condition} = {tomlkit.item(usual).as_string()}  # {_CHOICES[condition]}"
        else:
            yield f"# The table gives {condition}: {listing(sorted(stated, key=str))}."
    if benchmark and benchmark.custom_suite:
        yield from ("", *suite_section(benchmark.suite))


def suite_section(suite: Suite) -> Iterator[str]:
    yield f"[suites.{_key(suite.name)}]  # a suite is the set of tasks over which scores are aggregated"
    yield f"tasks = {_array(suite.tasks)}"
    yield '# chosen_by = "..."  # how these tasks were chosen'
    yield "# chosen_by_scores = false  # whether any algorithm's scores influenced that choice"


def _algorithm(name: str, table: Submission | None, *, proposed: bool) -> Iterator[str]:
    yield f"{'' if table else '# '}[algorithms.{_key(name)}]"
    if proposed:
        yield '# builds_on = "dueling"  # or "none", with builds_on_reason = "..."'
    elif name not in CORE_ALGORITHMS:
        yield '# included_because = "..."  # a reason that holds in the regimes that were run'
    core = name in CORE_ALGORITHMS
    yield '# capacity = "standard"  # if it is the built-in network' if core else f"# capacity = {_CAPACITY}"
    if table and any(each.seed is None for found in table.benchmarks.values() for each in found.results_of(name)):
        yield "# seeds = 5  # the runs behind each mean"
    if proposed or core:
        yield "# tuning_trials = 0  # configurations tried before this one"


def _line(key: str, value: str, comment: str, *, known: bool) -> str:
    return f"{'' if known else '# '}{key} = {value}  # {comment}"


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()


def _array(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_quoted, texts))}]"


def _key(text: str) -> str:
    return tomlkit.key(text).as_string()
