import copy

from builders import measured, run_record

from faults import breaks


@breaks("INT001", base=measured, says="took 1,501")
def frames_overspent(draft):
    draft.runs[0]["train_frames"] += 1


@breaks("INT001", says="took 1,500", also=["REG003", "CMP001"])
def low_runs_labelled_high(draft):
    for row in draft.rows:
        row["step"] = 1500


@breaks("INT002", base=measured, says="0.json and")
def run_copied(draft):
    draft.runs.append(copy.deepcopy(draft.runs[0]))


@breaks("INT002", also=["INT005"])
def a_mean_beside_its_runs(draft):
    draft.rows.append(draft.rows[0] | {"seed": ""})


@breaks("INT003", says="scores.csv:2")
def declared_nan(draft):
    draft.rows[0]["score"] = "nan"


@breaks("INT003", base=measured)
def measured_infinity(draft):
    draft.runs[0]["evaluations"][0]["episodes"][0]["score"] = float("inf")


@breaks("INT004", "unknown", says="eval_epsilon", also=["COR004"])
def epsilon_not_stated(draft):
    del draft.manifest["regimes"]["control-low"]["conditions"]["eval_epsilon"]


@breaks("INT005", says="as few as 2 seeds")
def two_seeds(draft):
    for seed in (2, 3, 4):
        draft.drop(algorithm="dqn", task="CartPole-v1", seed=seed)


@breaks("INT005", "unknown")
def published_means(draft):
    draft.rows = [row | {"seed": ""} for row in draft.find(seed=0)]


@breaks("INT006", base=measured, says="seed 1 on", also=["REG003", "CMP001"])
def seed_dropped(draft):
    draft.drop(algorithm="mine", seed=1)


@breaks("INT006", base=measured, says="seed 4 on CartPole-v1", also=["REG003", "CMP001"])
def last_seed_dropped_on_one_task(draft):
    draft.drop(algorithm="mine", seed=4, task="CartPole-v1")


@breaks("INT007", base=measured, says="19 episodes, not 20")
def episode_dropped(draft):
    draft.runs[0]["evaluations"][0]["episodes"].pop()


@breaks("INT007", base=measured, says="seed")
def episode_replaced_by_a_copy(draft):
    episodes = draft.runs[0]["evaluations"][0]["episodes"]
    episodes[1] = episodes[0]


@breaks("INT007", base=measured, says="not at the end")
def earlier_evaluation_passed_off_as_the_last(draft):
    draft.runs[0]["evaluations"][0]["step"] = 1000


@breaks("INT007", base=measured, says="19 episodes, not 20", also=["REG003", "CMP001"])
def every_run_cut_alike(draft):
    for section in draft.manifest["regimes"].values():
        section["conditions"]["eval_episodes"] = 19
    for run in draft.runs:
        run["conditions"]["eval_episodes"] = 19
        run["evaluations"][0]["episodes"].pop()


@breaks("INT007", base=measured, says="not recorded", also=["INT004", "COR004"])
def episodes_not_counted(draft):
    del draft.runs[0]["conditions"]["eval_episodes"]


@breaks("INT007", base=measured, says="seed that the protocol derives")
def seeds_drawn_again_by_respelling_the_task(draft):
    draft.runs[0] = run_record("dqn", "control-low", "cartpole-V1", 0, 50)


@breaks("INT007", base=measured, says="regime's own evaluations", also=["REG003", "CMP001"])
def best_of_a_curve_that_is_not_the_regimes(draft):
    for each in (*draft.runs, *draft.manifest["regimes"].values()):
        each["conditions"]["score_kind"] = "best_checkpoint"


@breaks("INT008")
def four_seeds(draft):
    draft.drop(seed=4)


@breaks("INT009", says="training")
def training_returns(draft):
    draft.manifest["regimes"]["control-low"]["conditions"]["score_kind"] = "training"
