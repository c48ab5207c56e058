"""A study file's own regimes and suites, and Gymnasium ids as their tasks."""

import json
import re
import sys
import tomllib

import gymnasium
import pytest
import toys
from own_studies import CLIFF, DRY_LAKE, LAKE, TUTORIAL, study, train

import rl_regimes
from rl_regimes.harness.planning.custom_regimes import regime_named
from rl_regimes.harness.planning.plan import make_plan
from rl_regimes.readers.study import read_study


@pytest.fixture(autouse=True)
def _toys(registry):
    registry.register(toys, "toys")


def test_the_tutorials_plan_is_compliant(tmp_path, regimes):
    (tmp_path / "study.toml").write_text(TUTORIAL)
    result = regimes("check", tmp_path / "study.toml", "--format", "json")
    scope = [(each["regime"], each["regime_kind"], each["suite"]) for each in json.loads(result.stdout)["scope"]]
    assert (result.exit_code, scope) == (0, [("chance-low", "custom", "chance"), ("chance-high", "custom", "chance")])


def test_a_regimes_settings_are_the_baselines_defaults(tmp_path, registry):
    (tmp_path / "study.toml").write_text(TUTORIAL)
    arguments = {"algorithms": ["c51"], "regimes": ["chance-high"], "settings": {"atoms": 11}}
    cohort, other = make_plan(read_study(tmp_path / "study.toml", arguments), registry).cohorts
    settings = cohort.training.settings
    assert (settings.n_step, settings.max_value, settings.hidden_units) == (1, 1, (64, 64))
    assert (cohort.changed_settings, cohort.regime.evaluation_steps) == (("atoms",), [1000, 2000, 3000, 4000, 5000])
    # A 4x4 lake. Blackjack's sum, the dealer's card and a usable ace: 32 + 11 + 2.
    assert [each.training.task.observation_shape for each in (cohort, other)] == [(16,), (45,)]


def test_a_study_trains_replays_and_ranks(tmp_path, regimes):
    claim = {"algorithm": "other", "beats": "steady", "regimes": ["brief"], "suite": "walks"}
    top = {"algorithms": ["steady", "other"], "settings": {"other.action": 0}, "claims": [claim], "seeds": 3}
    train(study(tmp_path, top=top, settings={"n_step": 2}))
    out = tmp_path / "out"
    # Seven steps right are seven falls off the cliff, at -100. Seven steps up cost 1 each.
    (board,) = rl_regimes.leaderboard(out, tasks=CLIFF).boards
    assert {row.label: row.metrics["mean"].value for row in board.rows} == {"other": 1993 / 2000, "steady": 0.65}
    report = rl_regimes.check(out, replay=True, jobs=1)
    assert (report.scope[0].evidence, report.claims[0].as_made[0].comparison.ahead) == ("replayed", True)
    written = tomllib.loads((out / "submission.toml").read_text())["regimes"]["brief"]
    assert written == {"family": "gymnasium", "budget_steps": 10, "suite": "walks", "settings": {"n_step": 2}}
    assert "brief (custom) on walks" in rl_regimes.site(out, out=tmp_path / "site").read_text()
    assert regimes("watch", next(out.glob("runs/*")), "--out", tmp_path / "a.gif").exit_code == 0


def test_a_plugin_may_bring_gymnasium_ids_in_place_of_hooks(tmp_path, regimes):
    path = study(tmp_path, {"DryLake-v0": (0, 1)})
    (tmp_path / "thawed.py").write_text(DRY_LAKE)
    (tmp_path / "barren.py").write_text("import gymnasium")
    assert "the plugin has no hooks" in regimes("check", path, "--plugin", tmp_path / "barren.py").stderr
    result = regimes("check", path, "--plugin", tmp_path / "thawed.py")
    del gymnasium.registry["DryLake-v0"]
    assert "Verdict on the plan" in result.stdout


def test_a_module_that_a_file_names_is_never_imported(tmp_path, monkeypatch, regimes):
    (tmp_path / "bystander.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    train(study(tmp_path))
    (run,) = tmp_path.glob("out/runs/*.json")
    for path in (run, tmp_path / "out/submission.toml"):
        path.write_text(re.sub(f'"?{CLIFF}"?', f'"bystander:{CLIFF}"', path.read_text()))
    findings = rl_regimes.check(tmp_path / "out", replay=True, jobs=1).findings
    assert [each.status for each in findings if each.rule == "INT010"] == ["unknown"]
    rl_regimes.site(tmp_path / "out", out=tmp_path / "site", replay=True)
    assert regimes("watch", run).exit_code == 2
    assert "--plugin bystander" in regimes("check", study(tmp_path, {f"bystander:{CLIFF}": (0, 1)})).stderr
    assert "bystander" not in sys.modules


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"scores": {"Pendulum-v1": (0, 1)}}, "Pendulum-v1 has continuous actions"),
        ({"scores": {"Frozenlake-v1": (0, 1)}}, "did you mean FrozenLake-v1"),
        ({"scores": {"Reacher-v2": (0, 1)}}, "Reacher-v2 cannot be played: ImportError"),
        # Every episode is cut after seven steps, and no pole falls that soon.
        ({"scores": {"CartPole-v1": None}}, "earned 7 ± 0 over .* reward_threshold is 475"),
        ({"conditions": {}}, "has no time limit"),
        (
            {"conditions": {"max_episode_frames": 7, "noop_max": 30}},
            "brief.conditions.noop_max: gymnasium tasks have no",
        ),
        ({"conditions": {"eval_episode": 7}}, "did you mean eval_episodes"),
        ({"budget_steps": None}, "add budget_steps"),
        ({"budget": 5}, "regimes.brief.budget: unknown key.*\n.*budget_steps"),
        ({"family": "gym"}, "unknown family 'gym'"),
        ({"family": "atari"}, "unknown atari task"),
        ({"settings": {"n_steps": 1}}, "did you mean n_step"),
        ({"settings": {"dqn": {"learning_rate": 0}}}, "hold for every algorithm"),
        ({"settings": {"eval_epsilon": 0.1}}, "eval_epsilon is a condition of the regime"),
        ({"top": {"suite": "control-2"}}, "control-2 has no gymnasium tasks"),
        ({"top": {"tasks": [LAKE]}}, "unknown gymnasium task"),
    ],
)
def test_what_cannot_be_trained_is_refused_first(tmp_path, changes, says):
    path = study(tmp_path, **changes | {"top": {"algorithms": ["dqn"]} | changes.get("top", {})})
    with pytest.raises(rl_regimes.InputError, match=says):
        rl_regimes.check(path)
    with pytest.raises(rl_regimes.InputError, match=says):
        train(path, algorithms="steady")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("old", "new"), [("regimes.chance-low", "regimes.Control_Low"), ("chance", "control-2")])
def test_a_known_name_cannot_be_defined_again(tmp_path, old, new):
    (tmp_path / "study.toml").write_text(TUTORIAL.replace(old, new))
    with pytest.raises(rl_regimes.InputError, match="is taken"):
        rl_regimes.check(tmp_path / "study.toml")


def test_an_own_regime_on_a_known_family_takes_its_conditions(tmp_path, registry):
    text = 'protocol = "1.0"\nalgorithms = ["steady"]\n[regimes.atari-100k]\n[regimes.long]\nfamily = "atari"\n'
    (tmp_path / "study.toml").write_text(f'{text}budget_steps = 2_000_000\nsuite = "atari-5"\n')
    known, own = rl_regimes.check(tmp_path / "study.toml").scope
    assert (known.regime_kind, own.regime_kind, own.reference_table) == ("standard", "custom", "human-random")
    conditions = regime_named("long", read_study(tmp_path / "study.toml", {}), registry).conditions
    assert (conditions.eval_epsilon, conditions.eval_episodes, conditions.noop_max) == (0.05, 100, 30)
