"""Writes the starter manifest of `regimes init` and `regimes import`.

The manifest states what the tables show. Facts that only the author knows are commented-out lines with example values.
"""

import tomllib
from collections.abc import Iterator, Sequence

import tomlkit

from rl_regimes.readers.references.packs import pack_manifest, shipped_packs
from rl_regimes.schemas.definitions.families import Requirements
from rl_regimes.schemas.definitions.regime import Conditions, Suite
from rl_regimes.schemas.files.manifest import PROTOCOL_VERSION
from rl_regimes.schemas.submission import CORE_ALGORITHMS, RegimeRuns, Submission
from rl_regimes.utils.text import listing

SCHEMA_NAME = "submission.schema.json"

USUAL_REQUIREMENTS = Requirements()
_CHOICES = {
    "score_kind": '"final", "best_checkpoint" or "training"',
    "sticky_action_probability": "0.0 without sticky actions; with them it is usually 0.25, or 0.1 on MinAtar",
    "eval_epsilon": "the probability of a random action in evaluation",
    "eval_episodes": "how many whole episodes each run's score is the mean of",
    "observation_type": '"pixels" or "state"',
    "train_levels": "how many levels each run trained on, or 0 for no limit",
    "eval_levels": '"test" or "train"',
}
_USUAL = Conditions(
    score_kind="final",
    sticky_action_probability=0.0,
    eval_epsilon=0.05,
    eval_episodes=100,
    observation_type="pixels",
    train_levels=200,
    eval_levels="test",
)
_ABOUT_REFERENCES = "baselines that you did not train: see `regimes list references`"
_CAPACITY = '{ parameters = 1_000_000, representation = "scalar", outputs_per_action = 1 }'


def starter_manifest(
    table: Submission | None,
    table_names: Sequence[str],
    *,
    regime: str | None,
    proposes: str | None,
    requirements: Requirements = USUAL_REQUIREMENTS,
) -> str:
    """Return the text of a starter manifest. `table` holds the results in the files `table_names`, if there are any.

    Without a table, `requirements` are those of the family of `regime`.
    """
    core = table.core if table else requirements.core
    names = table.algorithms if table else [proposes or "my-agent", *core]
    proposes = table.manifest.proposes if table else proposes
    example = proposes or next((name for name in names if name not in core), names[0])
    regimes = [runs.name for runs in table.benchmarks.values() if runs.regime] if table else [regime] if regime else []
    lines = [
        f"#:schema ./{SCHEMA_NAME}",
        "# The lines that are commented out are facts that only you know. Uncomment each one that applies,",
        "# and replace its example value. `regimes check` lists the ones that are still missing.",
        "",
        f"protocol = {_quoted(table.manifest.protocol if table else PROTOCOL_VERSION)}",
        '# title = "..."',
        _line("proposes", _quoted(example), "your new algorithm, if you have one", known=bool(proposes)),
        _line("scores", _array(table_names), "columns: algorithm, task, seed, score", known=bool(table)),
        _line("references", _array([_lender(regimes)]), _ABOUT_REFERENCES, known=False),
    ]
    for benchmark in table.benchmarks.values() if table else [None]:
        lines += ["", *_regime(benchmark, regime, requirements)]
    for name in names:
        proposed = name == proposes or (name == example and name not in core)
        lines += ["", *_algorithm(name, table, core, proposed=proposed)]
    baseline = next((name for name in ("dueling", *names) if name in names and name != example), "all")
    lines += [
        "",
        "# [[claims]]",
        f"# algorithm = {_quoted(example)}",
        f'# beats = {_quoted(baseline)}  # or "all"',
        f"# regimes = {_array(regimes or ['atari-100k'])}",
        '# metric = "median"',
        "# gain = 0.1  # optional: (ours - theirs) / |theirs|",
    ]
    return "\n".join(lines) + "\n"


def _lender(regimes: Sequence[str]) -> str:
    """Return the reference to give as an example: a shipped pack that has one of these regimes, if there is one."""
    fitting = (pack.name for pack in shipped_packs() if pack_manifest(pack).regimes.keys() & regimes)
    return next(fitting, "papers-200m")


def extended_manifest(text: str, before: Submission, after: Submission, table_name: str) -> str:
    """Return the manifest `text` with one more table, and sections for that table's new regimes and algorithms."""
    document = tomlkit.parse(text)
    document.setdefault("scores", tomlkit.array()).append(table_name)
    lines = []
    for name, benchmark in after.benchmarks.items():
        if benchmark.regime and name not in (*before.benchmarks, *before.manifest.regimes):
            lines += ["", *_regime(benchmark, None)]
    for name in after.algorithms:
        if name not in (*before.algorithms, *before.manifest.algorithms):
            lines += ["", *_algorithm(name, after, after.core, proposed=False)]
    listed = document.as_string()
    extended = "\n".join([listed.removesuffix("\n"), *lines, ""])
    try:
        tomllib.loads(extended)
    except tomllib.TOMLDecodeError:  # Inline tables cannot be added to, and the sections are only a convenience.
        return listed
    return extended


def _regime(
    benchmark: RegimeRuns | None, given: str | None, requirements: Requirements = USUAL_REQUIREMENTS
) -> Iterator[str]:
    regime = benchmark and benchmark.regime
    name = regime.name if regime else given
    prefix = "" if name else "# "
    yield f"{prefix}[regimes.{_key(name or 'atari-100k')}]  # the training budget: see `regimes list regimes`"
    if benchmark:
        yield f"{prefix}suite = {_quoted(benchmark.suite.name)}"
    for condition in (benchmark.requirements if benchmark else requirements).required_conditions:
        stated = {getattr(each, condition) for each in benchmark.own_conditions} if benchmark else {None}
        if None in stated:
            usual = getattr(regime.conditions.over(_USUAL) if regime else _USUAL, condition)
            yield f"# conditions.{condition} = {tomlkit.item(usual).as_string()}  # {_CHOICES[condition]}"
        else:
            yield f"# The table gives {condition}: {listing(sorted(stated, key=str))}."
    if benchmark and any(result.cut_from_step for result in benchmark.own):
        yield "# Some runs were cut at the budget. The table gives the steps that they went on to, as cut_from_step."
    if benchmark and benchmark.custom_suite:
        yield from ("", *suite_section(benchmark.suite))


def suite_section(suite: Suite) -> Iterator[str]:
    yield f"[suites.{_key(suite.name)}]  # a suite is the set of tasks over which scores are aggregated"
    yield f"tasks = {_array(suite.tasks)}"
    yield '# chosen_by = "..."  # how these tasks were chosen'
    yield "# chosen_by_scores = false  # whether any algorithm's scores influenced that choice"


def _algorithm(name: str, table: Submission | None, core: Sequence[str], *, proposed: bool) -> Iterator[str]:
    yield f"{'' if table else '# '}[algorithms.{_key(name)}]"
    if proposed:
        parent = "dueling" if "dueling" in core else core[0]
        yield f'# builds_on = {_quoted(parent)}  # or "none", with builds_on_reason = "..."'
    elif name not in core:
        yield '# included_because = "..."  # why this baseline is relevant in these regimes'
    built_in = name in core and name in CORE_ALGORITHMS
    yield '# capacity = "standard"  # if you used the built-in network' if built_in else f"# capacity = {_CAPACITY}"
    if table and any(each.seed is None for found in table.benchmarks.values() for each in found.results_of(name)):
        yield "# seeds = 5  # how many runs each mean is taken over"
    if proposed or name in core:
        yield "# tuning_trials = 0  # how many configurations you tried before this one"


def _line(key: str, value: str, comment: str, *, known: bool) -> str:
    return f"{'' if known else '# '}{key} = {value}  # {comment}"


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()


def _array(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(_quoted, texts))}]"


def _key(text: str) -> str:
    return tomlkit.key(text).as_string()
