"""One change each to the demo's real output, with the rule that must catch it."""


def remove_a_baseline(draft):
    draft.drop(algorithm="c51")


def remove_a_regime(draft):
    draft.drop(regime="control-high")


def remove_a_task(draft):
    draft.drop(task="Acrobot-v1")


def raise_a_score(draft):
    draft.runs[-1]["evaluations"][-1]["episodes"][-1]["score"] += 1


def drop_the_worst_episode(draft):
    episodes = draft.runs[-1]["evaluations"][-1]["episodes"]
    episodes.remove(min(episodes, key=lambda episode: episode["score"]))


def drop_seed_1(draft):
    draft.drop(algorithm="iqn", seed=1)


def overspend(draft):
    run = draft.runs[-1]
    run["train_steps"] = run["train_frames"] = run["train_steps"] + 1


def change_one_epsilon(draft):
    for run in draft.find(algorithm="dueling"):
        run["conditions"]["eval_epsilon"] = 0.05


TAMPERINGS = {
    remove_a_baseline: "COR001",
    remove_a_regime: "REG001",
    remove_a_task: "SET001",
    raise_a_score: "INT010",
    drop_the_worst_episode: "INT007",
    drop_seed_1: "INT006",
    overspend: "INT001",
    change_one_epsilon: "COR004",
}
