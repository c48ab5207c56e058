"""Checks the names in a manifest against the results beside it, and gives them one spelling."""

from collections.abc import Collection, Iterator

from rl_regimes.readers.submissions.definitions import Definitions
from rl_regimes.schemas.files.manifest import AlgorithmEntry, Claim, Manifest, is_at_least
from rl_regimes.utils.errors import Problem, Problems, unknown_name


def resolve_manifest(definitions: Definitions, algorithms: Collection[str] | None, problems: Problems) -> Manifest:
    """Return the manifest with every algorithm and regime under its canonical name.

    `algorithms` are the ones that have results, or None if some results could not be read.
    """
    manifest, where = definitions.manifest, definitions.where
    for problem in _family_problems(definitions):
        problems.add(problem)
    entries: dict[str, AlgorithmEntry] = {}
    for spelling, entry in manifest.algorithms.items():
        name = definitions.algorithm(spelling)
        if name in entries:
            cause = f"the algorithm {name} has two sections, under different spellings."
            problems.add(Problem(f"{where}: algorithms.{spelling}", cause, "merge the two sections into one."))
        known = definitions.registry.algorithms.get(name)
        if entry.capacity == "standard" and not (known and known.standard_capacity):
            fix = "write capacity = { parameters = ..., representation = ..., outputs_per_action = ... }."
            cause = f'found "standard", but {name} has no built-in network.'
            problems.add(Problem(f"{where}: algorithms.{spelling}.capacity", cause, fix))
        parent = entry.builds_on and _algorithm_or(entry.builds_on, "none", definitions)
        ablated = entry.ablation_of and definitions.algorithm(entry.ablation_of)
        trials = {}
        for regime, number in entry.tuning_trials_in.items():
            with problems.gathered():
                trials[definitions.regime_name(regime, f"{where}: algorithms.{spelling}.tuning_trials_in")] = number
        update = {"builds_on": parent, "ablation_of": ablated, "tuning_trials_in": trials}
        entries[name] = entry.model_copy(update=update)

    def existing(spelling: str, key: str) -> str:
        """Return the algorithm's name, and report it as a typo if it is not registered, declared or scored."""
        name = definitions.algorithm(spelling)
        if algorithms is not None and name not in (*algorithms, *entries, *definitions.registry.algorithms):
            problems.add(unknown_name(f"{where}: {key}", "algorithm", spelling, algorithms))
        return name

    def resolved(claim: Claim, key: str) -> Claim:
        regimes = []
        for regime in claim.regimes:
            with problems.gathered():
                regimes.append(definitions.regime_name(regime, f"{where}: {key}.regimes"))
        with problems.gathered():
            definitions.registry.metrics.find(claim.metric, f"{where}: {key}.metric")
        if claim.suite and claim.suite not in (suites := [*definitions.registry.suites, *manifest.suites]):
            problems.add(unknown_name(f"{where}: {key}.suite", "suite", claim.suite, suites))
        beats = _algorithm_or(claim.beats, "all", definitions)
        if beats != "all" and not manifest.references:  # A reference may yet supply it.
            existing(claim.beats, f"{key}.beats")
        algorithm = existing(claim.algorithm, f"{key}.algorithm")
        return claim.model_copy(update={"algorithm": algorithm, "beats": beats, "regimes": tuple(regimes)})

    for name, entry in entries.items():
        if entry.ablation_of:
            existing(entry.ablation_of, f"algorithms.{name}.ablation_of")
    return manifest.model_copy(
        update={
            "algorithms": entries,
            "proposes": manifest.proposes and existing(manifest.proposes, "proposes"),
            "claims": tuple(resolved(claim, f"claims[{index}]") for index, claim in enumerate(manifest.claims)),
        }
    )


def _family_problems(definitions: Definitions) -> Iterator[Problem]:
    manifest = definitions.manifest
    named = {entry.family for entry in manifest.regimes.values() if entry.family}
    for name in manifest.families:
        where = f"{definitions.where}: families.{name}"
        if definitions.registry.families.is_built_in(name):
            cause = f"{name} is a built-in family, so the protocol chooses its core baselines."
            yield Problem(where, cause, "remove this section, or give your family another name.")
        elif name not in named:
            yield Problem(
                where, "no regime has this family.", f'write family = "{name}" in a custom regime\'s section.'
            )
        elif not is_at_least(manifest.protocol, "2.0"):
            yield Problem(
                where, "protocol 1.0 has the same core baselines in every custom family.", 'write protocol = "2.0".'
            )


def _algorithm_or(name: str, keyword: str, definitions: Definitions) -> str:
    return keyword if name.casefold() == keyword else definitions.algorithm(name)
