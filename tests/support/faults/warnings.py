from builders import CORE, measured

from faults import add_rival, breaks, claim, own_suite, rescore


@breaks("REG004", says="in control-high the median of mine is 0.4000")
def reversal_in_a_regime_that_is_not_claimed(draft):
    claim(draft)["regimes"] = ["control-low"]
    rescore(draft, 0.4, algorithm="mine", regime="control-high")


@breaks("REG004", says="(custom; table: flat (the submission's own) and threshold-random) reverses on control-2")
def a_claim_with_a_table_of_its_own(draft):
    scales = {"cartpole": {"random": 0, "reference": 1e9}}
    draft.manifest["suites"] = {
        "flat": {"tasks": ["cartpole", "acrobot"], "chosen_by": "both", "reference_scores": scales}
    }
    draft.manifest["claims"] = [{"algorithm": "mine", "beats": "dueling", "regimes": ["control-low"], "suite": "flat"}]
    rescore(draft, 0, algorithm="mine", task="CartPole-v1")


@breaks("CMP004", says="over dueling includes zero")
def lead_from_one_lucky_seed(draft):
    rescore(draft, 0.4, algorithm="mine")
    rescore(draft, 1.4, algorithm="mine", seed=0)  # The mean is still 0.6, and one resample in nine has 0.4.


@breaks("CMP005", says="iqm (0.4000 against 0.5000,")
def lead_under_one_metric(draft):
    rescore(draft, 0.4, algorithm="mine")
    rescore(draft, 1.4, algorithm="mine", seed=0)


@breaks("CMP006", says="gains +500% over dqn, but +20% over dueling")
def gain_over_a_weak_rival(draft):
    claim(draft).update(beats="dqn", gain=5)


@breaks("CMP006", says="over dqn, but -20% over dueling")
def a_smaller_gap_than_a_weak_rivals(draft):
    claim(draft).update(beats="dqn", metric="optimality_gap", gain=-0.56)  # Gaps of 0.4 against 0.9 and 0.5.


@breaks("CMP007", says="alone: c51 and rival")
def distributional_rivals(draft):
    capacity = {"parameters": 9, "representation": "quantile", "outputs_per_action": 9}
    add_rival(draft, included_because="its age", capacity=capacity)
    draft.manifest["claims"] = [
        {"algorithm": "mine", "beats": name, "regimes": ["control-low"]} for name in ("c51", "rival")
    ]


@breaks("COR006", says="as few as 4 for c51")
def a_baseline_with_fewer_seeds(draft):
    draft.drop(algorithm="c51", seed=4)


@breaks("COR007", says="as few as 0 for iqn")
def a_baseline_tuned_less(draft):
    for name in ("mine", *CORE):
        draft.manifest["algorithms"][name]["tuning_trials"] = 0 if name == "iqn" else 8


@breaks("COR007", "unknown", says="tuning of dqn")
def tuning_not_stated(draft):
    draft.manifest["algorithms"]["mine"]["tuning_trials"] = 8


@breaks("COR008", base=measured, says="settings of dqn are changed: learning_rate = 0.1")
def a_crippled_baseline(draft):
    for run in draft.find(algorithm="dqn"):
        run.update(settings={"learning_rate": 0.1}, changed_settings=["learning_rate"])


@breaks("CAP003", "unknown", base=measured, says="The cost of mine lacks updates_per_step")
def cost_not_stated(draft):
    for run in draft.find(algorithm="mine"):
        del run["capacity"]["updates_per_step"]


@breaks("SET004", says="rests on own alone")
def a_suite_chosen_by_scores(draft):
    own_suite(draft, ["cartpole", "acrobot"], chosen_by="where it wins", chosen_by_scores=True)


@breaks("SET004", says="rests on control-2 alone")
def one_task_backs_nothing(draft):
    draft.manifest["suites"] = {"tiny": {"tasks": ["cartpole"], "chosen_by": "a coin", "chosen_by_scores": False}}
