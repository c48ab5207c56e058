import gzip
import json
import os

import pytest
from builders import declared, measured, table

import rl_regimes


def test_every_problem_of_a_manifest_and_its_table_is_reported_at_once(regimes, tmp_path):
    draft = declared()
    draft.manifest["titel"] = "x"
    draft.manifest["algorithms"]["mine"]["capacity"] |= {"parameter": 1, "outputs_per_action": "one"}
    draft.manifest["regimes"]["control-low"]["conditions"]["eval_epsilom"] = 0.1
    del draft.manifest["claims"][0]["beats"]
    draft.rows[3]["score"] = "oops"
    result = regimes("check", draft.write(tmp_path))
    assert (result.exit_code, result.stdout) == (2, "")
    for expected in (
        "submission.toml: titel: unknown key 'titel'.\n  Fix: did you mean title?",
        "algorithms.mine.capacity.parameter: unknown key 'parameter'.\n  Fix: did you mean parameters?",
        'algorithms.mine.capacity.outputs_per_action: found "one", but the value should be a valid integer.',
        "regimes.control-low.conditions.eval_epsilom: unknown key 'eval_epsilom'.\n  Fix: did you mean eval_epsilon",
        "claims[0].beats: this key is missing.",
        "scores.csv:5: the score 'oops'",
    ):
        assert expected in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"protocol": "3.0"}, "upgrade rl-regimes"),
        ({"proposes": "mien"}, "did you mean mine"),
        ({"scores": ["../scores.csv"]}, "outside the submission's folder"),
        ({"scores": ["absent.csv"]}, "absent.csv: the file cannot be read"),
        ({"scores": []}, "holds no scores"),
        ({"regimes": {"control-lo": {}}}, "did you mean control-low"),
        ({"regimes": {"control-low": {"budget_steps": 10**6}}}, "cannot be defined again"),
        ({"regimes": {"control-low": {"suite": "atari-26"}}}, "has no control tasks"),
        ({"regimes": {"mine": {"budget_steps": 5}}}, "only partly defined"),
        ({"suites": {"control-2": {"tasks": ["cartpole"]}}}, "cannot be defined again"),
        (
            {"suites": {"s": {"tasks": ["pong"], "reference_scores": {"pong": {"random": 0, "reference": 1e-320}}}}},
            "above",
        ),
        ({"suites": {"unused": {"tasks": ["cartpol"]}}}, "did you mean CartPole-v1"),
        ({"algorithms": {"mine": {"capacity": "standard"}}}, "no built-in network"),
        ({"algorithms": {"DDQN": {}, "double-q": {}}}, "two sections"),
        ({"claims": [{"algorithm": "mine", "beats": "all", "regimes": ["control-low"], "metric": "medain"}]}, "median"),
    ],
)
def test_a_manifest_that_cannot_be_understood_is_bad_input(regimes, tmp_path, change, message):
    draft = declared()
    draft.manifest |= change
    result = regimes("check", draft.write(tmp_path))
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_syntax_error_gives_its_line(regimes, tmp_path):
    table(tmp_path, 'protocol = "1.0"\ntitle = “Mine”\n', "submission.toml")
    assert "line 2" in regimes("check", tmp_path).stderr


def test_damaged_runs_are_named(regimes, tmp_path):
    draft = measured()
    del draft.runs[1]["evaluations"]
    draft.runs[2]["format"] = 2
    draft.runs[3]["regime_version"] = 7
    draft.runs[4]["train_frames"] = 10**400
    folder = draft.write(tmp_path)
    (folder / "runs/0.json").write_text(json.dumps(draft.runs[0])[:100])
    result = regimes("leaderboard", folder)
    assert result.exit_code == 2
    for expected in (
        "0.json: Invalid JSON",
        "1.json: evaluations: this key is missing",
        "2.json: format: found version 2, but this release reads up to 1.\n  Fix: upgrade",
        "version 7",
        "4.json: train_frames",
    ):
        assert expected in result.stderr


def test_a_newer_protocols_keys_are_not_called_mistakes(regimes, tmp_path):
    table(tmp_path, 'protocol = "2.10"\nnovelty = 1', "submission.toml")
    assert regimes("check", tmp_path).stderr.endswith("reads up to 2.0.\n  Fix: upgrade rl-regimes.\n")


@pytest.mark.parametrize("name", ["scores.csv", "submission.toml", "runs", "runs/0.json"])
def test_no_link_leads_out_of_the_folder(regimes, tmp_path, name):
    draft = declared()
    draft.runs = measured().runs[:1]
    inner = draft.write(tmp_path / "submission") / name
    inner.symlink_to(inner.rename(tmp_path / "elsewhere"))
    for command in ("check", "hash"):
        assert f"{name!r} is outside the submission's folder" in regimes(command, tmp_path / "submission").stderr


def test_what_would_keep_the_reader_waiting_is_refused(regimes, tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    table(tmp_path, gzip.compress(b"0" * 2**26, 1), "half.csv.gz")
    for manifest, message in {
        'scores = ["pipe.csv"]': "not an ordinary file",
        f"scores = {['half.csv.gz'] * 1000}": "the tables together are over the limit of 128 MB",
        "#" * 2**20: "over the limit of 1 MB",
        "title = " + "[" * 10**5: "levels of nesting",
        "title = " + "9" * 5000: "not valid TOML",
    }.items():
        table(tmp_path, f'protocol = "1.0"\n{manifest}', "submission.toml")
        assert message in regimes("check", tmp_path).stderr


def test_paths_that_are_no_submission(regimes, tmp_path):
    assert "has no submission.toml" in regimes("check", tmp_path).stderr
    assert "cannot be read" in regimes("check", tmp_path / "absent").stderr


def test_standard_capacity_is_taken_at_the_suites_most_actions(tmp_path):
    table(tmp_path, "algorithm,game,score\nDuel,pong,1\nDuel,alien,500")
    manifest = (
        'protocol = "1.0"\nscores = ["scores.csv"]\nalgorithms.dueling.capacity = "standard"\n[regimes.atari-100k]'
    )
    table(tmp_path, manifest, "submission.toml")
    assert rl_regimes.leaderboard(tmp_path).boards[0].rows[0].capacity.parameters == 3_300_019


def test_standard_capacity_is_taken_at_the_largest_observation_if_the_actions_are_alike(tmp_path):
    table(tmp_path, "algorithm,game,score\ndqn,minatar_asterix,1\ndqn,minatar_seaquest,1\ndqn,minatar_space_invaders,9")
    manifest = 'protocol = "2.0"\nscores = ["scores.csv"]\nalgorithms.dqn.capacity = "standard"\n[regimes.minatar-1m]'
    table(tmp_path, manifest, "submission.toml")
    # Seaquest has 10 channels and 6 actions. 16 filters of 3 x 3 leave 8 x 8 positions for 128 hidden units.
    seaquest = (10 * 9 + 1) * 16 + (8 * 8 * 16 + 1) * 128 + (128 + 1) * 6
    assert rl_regimes.leaderboard(tmp_path).boards[0].rows[0].capacity.parameters == seaquest


def test_a_flag_does_not_relabel_what_the_manifest_declares(tmp_path):
    table(tmp_path, "algorithm,game,score\ndqn,pong,1")
    table(tmp_path, 'protocol = "1.0"\nscores = ["scores.csv"]\n[regimes.atari-200m]', "submission.toml")
    with pytest.raises(rl_regimes.InputError, match="no runs in atari-100k"):
        rl_regimes.leaderboard(tmp_path, regime="atari-100k")
