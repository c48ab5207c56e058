"""A study is judged before anything is trained."""

import tomllib

import pytest
import toys
from builders import table

import rl_regimes

GOOD = 'protocol = "1.0"\nregimes = ["atari-100k", "atari-1m"]\nsuite = "atari-55"\n'


def objections(report):
    return {each.rule: each.status for each in report.findings if each.status in ("fail", "unknown")}


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (GOOD, {}),
        (GOOD.replace(', "atari-1m"', ""), {"REG001": "fail"}),
        (GOOD + "steps = 1000", {"REG001": "fail"}),
        (GOOD + 'algorithms = ["dqn", "c51"]', {"COR001": "fail"}),
        (
            GOOD + 'about.x = {}\nclaims = [{ algorithm = "iqn", beats = "x", regimes = ["atari-1m"] }]',
            {"REG002": "fail"},
        ),
        (GOOD + "seeds = 2", {"INT005": "fail", "INT008": "fail"}),
        (GOOD.replace("55", "26"), {"SET004": "fail"}),
        (GOOD + "settings.atoms = 21", {"COR008": "fail"}),
        (GOOD + 'settings.atoms = 21\nabout.c51.variant = "fewer atoms"', {}),
        (GOOD + 'conditions.score_kind = "best_checkpoint"', {"INT009": "fail"}),
        (GOOD + 'claims = [{ algorithm = "iqn", beats = "dqn", regimes = ["atari-200m"] }]', {"REG002": "fail"}),
        (
            GOOD + f'algorithms = ["dqn"]\nreferences = [{{ sha256 = "{"0" * 64}" }}]',
            {"COR001": "unknown", "COR005": "unknown"},
        ),
    ],
)
def test_what_a_plan_will_lack(tmp_path, study, expected):
    report = rl_regimes.check(table(tmp_path, study, "study.toml"))
    assert objections(report) == expected
    assert report.kind == "plan"
    assert not report.gains
    assert {value for scope in report.scope for entry in scope.entries for value in entry.metrics.values()} == {None}
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_a_misspelt_setting_is_refused_without_loading_the_algorithm(tmp_path):
    with pytest.raises(rl_regimes.InputError, match="did you mean atoms"):
        rl_regimes.check(table(tmp_path, GOOD + "settings.atom = 21", "study.toml"))


def test_run_warns_first_counts_what_the_folder_has_and_records_the_claims(tmp_path, registry, regimes):
    registry.register(toys, "toys")
    study = """protocol = "1.0"
        regimes = ["toy-low"]
        algorithms = ["steady"]
        seeds = 3
        references = ["yarats2021"]
        about.other.included_because = "it is there"
        claims = [{ algorithm = "steady", beats = "other", regimes = ["toy-low"] }]"""
    path, out = table(tmp_path, study, "study.toml"), tmp_path / "out"
    warnings = regimes("run", path, "--out", out, "--jobs", 1).stderr
    before_training = warnings[: warnings.index("to train")]
    for finding in rl_regimes.check(path).findings:
        assert (finding.rule in before_training) == (finding.status in ("fail", "unknown"))

    # Alone, this command would be short of seeds.
    assert "INT005" not in regimes("run", path, "--out", out, "--seeds", 1).stderr
    manifest = tomllib.loads((out / "submission.toml").read_text())
    assert (manifest["claims"], manifest["references"]) == (tomllib.loads(study)["claims"], ["yarats2021"])
    assert manifest["algorithms"]["other"] == {"included_because": "it is there"}


def test_a_corrected_gain_replaces_the_old_one_in_a_manifest_of_dotted_keys(tmp_path, registry):
    registry.register(toys, "toys")
    table(tmp_path, 'protocol = "1.0"\nregimes.control-low.suite = "control-2"\n', "submission.toml")
    for gain in (0.3, 0.4):
        claims = f'claims = [{{ algorithm = "steady", beats = "all", regimes = ["toy-low"], gain = {gain} }}]'
        study = table(tmp_path, f'protocol = "1.0"\nproposes = "steady"\n{claims}', "s.toml")
        manifest = rl_regimes.run(study, out=tmp_path, algorithms="steady", regimes="toy-low", seeds=1, jobs=1).manifest
    assert (manifest.proposes, [claim.gain for claim in manifest.claims]) == ("steady", [0.4])


def test_a_studys_reference_has_no_path(tmp_path):
    with pytest.raises(rl_regimes.InputError, match="name that folder with `references=`"):
        rl_regimes.check(table(tmp_path, GOOD + f'references = [{{ sha256 = "{"0" * 64}", path = "b" }}]', "s.toml"))


def test_a_misspelt_claim_stops_a_study_before_it_writes(tmp_path, registry):
    registry.register(toys, "toys")
    study = 'protocol = "1.0"\nclaims = [{ algorithm = "stedy", beats = "all", regimes = ["toy-low"] }]'
    with pytest.raises(rl_regimes.InputError, match="did you mean steady"):
        rl_regimes.run(table(tmp_path, study, "s.toml"), out=tmp_path / "out", algorithms="steady", regimes="toy-low")
    assert not (tmp_path / "out").exists()
