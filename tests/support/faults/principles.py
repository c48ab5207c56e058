from builders import BUDGETS, measured

from faults import add_rival, breaks, claim, own_suite, rename_high, rescore


@breaks("REG001", says="regimes run --algorithm core --regime control-high --suite control-2 --seeds 5")
def one_regime(draft):
    draft.drop(regime="control-high")
    claim(draft)["regimes"] = ["control-low"]


@breaks("REG001", says="10x apart")
def regimes_too_close(draft):
    rename_high(draft, budget_steps=14_999)


@breaks("REG001")
def a_trial_for_a_regime(draft):
    rename_high(draft, budget_steps=15_000, trial_of="control-high")


@breaks("REG001", says="share 1 task")
def too_few_shared_tasks(draft):
    own_suite(draft, ["cartpole"], chosen_by="a coin")
    draft.drop(task="Acrobot-v1")


@breaks("REG001", says="iqn: run only in control-low", also=["COR001"])
def a_study_of_baselines_holds_each_to_two_regimes(draft):
    del draft.manifest["proposes"]
    draft.drop(algorithm="mine")
    draft.manifest["claims"] = []
    draft.drop(algorithm="iqn", regime="control-high")


@breaks("REG001", says="mine: run only in control-low")
def a_decoy_is_proposed(draft):
    draft.manifest["proposes"] = "dueling"
    draft.drop(algorithm="mine", regime="control-high")
    claim(draft)["regimes"] = ["control-low"]


@breaks("COR003", says="lacks rainbow")
def a_claim_without_proposes(draft):
    del draft.manifest["proposes"]
    draft.manifest["algorithms"]["mine"]["builds_on"] = "rainbow"


@breaks("REG002", says="atari-200m", also=["REG003", "CMP001"])
def claim_in_a_regime_not_run(draft):
    claim(draft)["regimes"].append("atari-200m")


@breaks("REG003", says="in control-high the median of mine is 0.4500 and that of dueling is 0.5000")
def claim_reversed_in_one_regime(draft):
    del claim(draft)["gain"]
    rescore(draft, 0.45, algorithm="mine", regime="control-high")


@breaks("REG003")
def a_tie(draft):
    del claim(draft)["gain"]
    rescore(draft, 0.5, algorithm="mine")


@breaks("REG003")
def a_larger_gap_is_worse(draft):
    draft.manifest["claims"] = [
        {"algorithm": "dqn", "beats": "mine", "regimes": list(BUDGETS), "metric": "optimality_gap"}
    ]


@breaks("CMP001", says="a gain of 0.200")
def gain_overstated(draft):
    claim(draft)["gain"] = 0.211


@breaks("CMP001", says="a gain of 2.200")
def gain_over_a_negative_score(draft):
    rescore(draft, -0.5, algorithm="dueling")  # (0.6 + 0.5) / 0.5


@breaks("CMP002", says="beats all 7 included", also=["REG003"])
def a_baseline_is_stronger(draft):
    draft.manifest["claims"] = [{"algorithm": "mine", "beats": "all", "regimes": ["control-low"]}]
    rescore(draft, 0.7, algorithm="iqn")


@breaks("CMP003", "unknown")
def comparator_without_a_reason(draft):
    add_rival(draft)


@breaks("CMP003")
def comparator_by_borrowed_rank(draft):
    add_rival(draft, included_because=["rank_in_another_regime"])


@breaks("COR001", says="control-low lacks c51")
def baseline_missing(draft):
    draft.drop(algorithm="c51", regime="control-low")


@breaks("COR001", says="lacks c51 on Acrobot-v1", also=["SET001"])
def baseline_on_fewer_tasks(draft):
    draft.drop(algorithm="c51", task="Acrobot-v1")


@breaks("COR002", "unknown", also=["COR003"])
def parent_not_stated(draft):
    del draft.manifest["algorithms"]["mine"]["builds_on"]


@breaks("COR002", "unknown", says="builds_on_reason")
def no_parent_and_no_reason(draft):
    draft.manifest["algorithms"]["mine"]["builds_on"] = "none"


@breaks("COR003", says="lacks rainbow")
def parent_missing(draft):
    draft.manifest["algorithms"]["mine"]["builds_on"] = "rainbow"


@breaks("COR004", base=measured, says="0.1 in 10 runs of iqn")
def one_algorithm_has_another_epsilon(draft):
    for run in draft.find(algorithm="iqn"):
        run["conditions"]["eval_epsilon"] = 0.1


@breaks("COR004", base=measured, says="0.25 in submission.toml")
def manifest_contradicts_the_runs(draft):
    draft.manifest["regimes"]["control-low"]["conditions"]["sticky_action_probability"] = 0.25


@breaks("CAP001", "unknown", says="c51 lacks parameters")
def capacity_missing(draft):
    del draft.manifest["algorithms"]["c51"]


@breaks("CAP001", "unknown", says="lacks description")
def other_representation_not_described(draft):
    draft.manifest["algorithms"]["mine"]["capacity"]["representation"] = "other"


@breaks("CAP002", base=measured, says="declared as 999 and measured as 1000")
def capacity_misstated(draft):
    draft.manifest["algorithms"]["mine"]["capacity"] = {"parameters": 999}


@breaks("CAP002", base=measured, says="declared as categorical")
def standard_capacity_misclaimed(draft):
    draft.manifest["algorithms"]["c51"] = {"capacity": "standard"}


@breaks("SET001", says="Acrobot-v1", also=["REG001", "REG003", "CMP001"])
def task_missing(draft):
    draft.drop(task="Acrobot-v1")


@breaks("SET002", "unknown", says="[suites.own]")
def custom_suite_unexplained(draft):
    own_suite(draft, ["cartpole", "acrobot"])


@breaks("SET003", says="MountainCar-v0", also=["REG003", "CMP001"])
def claim_on_a_wider_suite(draft):
    draft.manifest["suites"] = {"wide": {"tasks": ["cartpole", "acrobot", "mountaincar"], "chosen_by": "all there are"}}
    claim(draft)["suite"] = "wide"


@breaks("SET002", "unknown", says="[suites.lucky]")
def claim_on_a_suite_picked_afterwards(draft):
    draft.manifest["suites"] = {"lucky": {"tasks": ["cartpole"]}}
    claim(draft)["suite"] = "lucky"


@breaks("REG001", says="share 1 task")
def tasks_outside_the_suite_do_not_count(draft):
    own_suite(draft, ["cartpole"], chosen_by="a coin")


@breaks("COR004", "unknown", says="action_set is full in 10 runs of mine")
def a_lesser_condition_stated_for_one_algorithm(draft):
    for row in draft.find(algorithm="mine"):
        row["action_set"] = "full"


@breaks("REG003", says="median of mine is 0.3000")
def a_partial_reference_table_drops_no_task(draft):
    scale = {"random": 22.1, "reference": 475}
    own_suite(draft, ["cartpole", "acrobot"], chosen_by="both", reference_scores={"cartpole": scale})
    del claim(draft)["gain"]
    rescore(draft, 0, algorithm="mine", task="Acrobot-v1")


@breaks("CMP001", says="a gain of 0.182")
def a_claim_is_normalised_by_its_own_suite(draft):
    scales = {"cartpole": {"random": 0, "reference": 500}}  # 293.84 against 248.55
    draft.manifest["suites"] = {"own": {"tasks": ["cartpole"], "chosen_by": "a coin", "reference_scores": scales}}
    claim(draft)["suite"] = "own"
