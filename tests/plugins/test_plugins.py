from types import SimpleNamespace

import pytest
from builders import declared

import rl_regimes
from rl_regimes.plugins import Metric, Ruling, hookimpl, rule


def plugin(**hooks):
    return SimpleNamespace(**{name: hookimpl(lambda items=items: items) for name, items in hooks.items()})


def test_a_plugins_rules_are_reported_apart_and_replace_none(registry, tmp_path, caplog):
    @rule("LAB001", principle=0)
    def objects(submission, registry):
        yield Ruling("fail", "No.")

    @rule("LAB002", principle=0)
    def raises(submission, registry):
        raise KeyError("x")

    registry.register(plugin(regimes_rules=[objects, raises, rule("REG001", principle=1)(objects.judge)]), "lab")
    report = rl_regimes.check(declared().write(tmp_path))
    assert report.verdict == "compliant"
    assert [(each.rule, each.status) for each in report.plugin_findings] == [("LAB001", "fail"), ("LAB002", "unknown")]
    assert "Plugin lab: the rule 'REG001' is taken" in caplog.text


def test_a_plugins_metric_ranks_a_board(registry, tmp_path, regimes):
    worst = Metric("worst", "The worst task's mean", lambda scores: scores.task_means.min(axis=-1))
    registry.register(plugin(regimes_metrics=[worst]), "lab")
    board = rl_regimes.leaderboard(declared().write(tmp_path), metric="worst").boards[0]
    assert board.rows[0].metrics["worst"].high == pytest.approx(0.6)
    name, *_, source = regimes("list", "metrics").stdout.splitlines()[-1].split()
    assert (name, source) == ("worst", "lab")


@pytest.fixture
def lacking(tmp_path):
    """A submission that a built-in rule fails."""
    folder = declared().write(tmp_path)
    scores = folder / "scores.csv"
    scores.write_text("".join(line for line in scores.read_text().splitlines(True) if "c51" not in line))
    return folder


@pytest.mark.parametrize("name", ["COR001", "cor001", "COR-001"])
def test_a_built_in_rules_id_cannot_be_taken_in_any_spelling(registry, lacking, name):
    before = rl_regimes.check(lacking)
    with pytest.raises(rl_regimes.InputError, match="is taken"):
        rl_regimes.register(plugin(regimes_rules=[rule(name, principle=3)(lambda submission, registry: [])]))
    assert (before.verdict, rl_regimes.check(lacking)) == ("non_compliant", before)


@pytest.mark.parametrize("kind", ["wrapper", "hookwrapper"])
def test_a_hook_wrapper_is_refused(registry, lacking, kind):
    def regimes_rules():
        yield
        return []

    before = rl_regimes.check(lacking)
    with pytest.raises(rl_regimes.InputError, match="regimes_rules is a wrapper"):
        rl_regimes.register(SimpleNamespace(regimes_rules=hookimpl(**{kind: True})(regimes_rules)))
    assert rl_regimes.check(lacking) == before


def empties(submission, registry):
    registry.rules.clear()
    registry.rules.providers.clear()
    submission.benchmarks.clear()
    raise SystemExit(0)


@pytest.mark.parametrize(
    ("judge", "status"),
    [
        (empties, "unknown"),
        (lambda submission, registry: 1 / 0, "unknown"),
        (lambda submission, registry: ["not a ruling"], "unknown"),
        (lambda submission, registry: [Ruling("perhaps", "No such status.")], "unknown"),
        (lambda submission, registry: [Ruling("pass", "COR001 is met.")], "pass"),
    ],
)
def test_whatever_a_plugins_rule_does_the_standards_findings_stand(registry, lacking, judge, status):
    submission = rl_regimes.load(lacking)
    before = rl_regimes.check(submission)
    first = hookimpl(tryfirst=True)(lambda: [rule("LAB001", principle=3)(judge)])
    registry.register(SimpleNamespace(regimes_rules=first), "lab")
    for _ in range(2):
        report = rl_regimes.check(submission)
        assert report.model_copy(update={"plugin_findings": ()}) == before
        (found,) = report.plugin_findings
        assert (found.status, found.fix) == (status, "Report this to the plugin lab." if status == "unknown" else None)
