import random

import pytest
from builders import declared, measured, raw, table

import rl_regimes
from rl_regimes import InputError


def boards(tmp_path, text, **options):
    return rl_regimes.leaderboard(table(tmp_path, text), **{"regime": "atari-100k"} | options).boards


def ranking(board):
    return [(row.rank, row.label) for row in board.rows]


@pytest.mark.parametrize(
    ("task", "score", "normalised"),
    [("alien", 3000, 0.4018), ("video_pinball", 29715.39, 9.5383), ("skiing", -9000, 0.6346), ("pong", -21, -0.0085)],
)
def test_scores_are_normalised_by_a_named_table_and_never_clipped(tmp_path, task, score, normalised):
    (board,) = boards(tmp_path, f"algorithm,task,score\na,{task},{score}", tasks=task)
    assert board.reference_table == "human-random"
    assert board.rows[0].metrics["mean"].value == pytest.approx(normalised, abs=5e-5)


def test_a_task_without_a_reference_is_reported_raw(tmp_path):
    (board,) = boards(tmp_path, "algorithm,task,score\na,freeway,14.8\na,carnival,700", tasks=["freeway", "carnival"])
    assert (board.rows[0].metrics["mean"].value, board.rows[0].tasks["carnival"].mean) == (0.5, 700)
    assert "carnival has no reference score and is in no aggregate. Raw means: a 700.0." in board.notes


def test_an_entry_that_lacks_a_task_has_no_rank_and_no_figures(tmp_path):
    text = "algorithm,task,score\na,pong,21\na,freeway,30\nb,pong,0\nb,freeway,0\nb,alien,0"
    (board,) = boards(tmp_path, text, tasks=["pong", "freeway", "alien"])
    assert ranking(board) == [(1, "b"), (None, "a")]
    assert {each.value for each in board.rows[1].metrics.values()} == {None}
    assert "a: not ranked; it has no score on alien, and so covers 2 of 3 tasks." in board.notes


def test_published_means_give_no_figure_that_needs_runs(tmp_path):
    (board,) = boards(tmp_path, "algorithm,task,score\na,freeway,14.8", tasks="freeway")
    found = board.rows[0].metrics
    assert (found["median"].value, found["median"].low, found["iqm"].value) == (0.5, None, None)


@pytest.mark.parametrize(("kind", "score"), [("final", 4.0), ("best_checkpoint", 8.5)])
def test_a_curve_gives_its_last_score_unless_labelled_otherwise(tmp_path, kind, score):
    rows = [
        f"a,pong,{seed},{frame},{value},{kind}"
        for seed, curve in enumerate([[1, 9, 3], [8, 2, 5]])
        for frame, value in reversed(list(zip([80_000, 200_000, 400_000], curve, strict=True)))
    ]
    (board,) = boards(tmp_path, "\n".join(["algorithm,task,seed,frame,score,score_kind", *rows]), tasks="pong")
    assert (board.rows[0].tasks["pong"].mean, board.rows[0].rank, board.conditions.score_kind) == (score, 1, kind)


def test_400k_frames_are_the_budget_and_400k_steps_are_not(tmp_path):
    (board,) = boards(tmp_path, "algorithm,task,step,frame,score\na,pong,,400000,1\nb,pong,400000,,2", tasks="pong")
    assert ranking(board) == [(1, "a"), (None, "b")]


def test_a_duplicate_is_refused_naming_both_sources_and_equal_scores_are_kept(tmp_path):
    with pytest.raises(InputError, match=r"scores.csv:2: dqn on pong, seed 1 is also at .*scores.csv:3"):
        boards(tmp_path, "algorithm,task,seed,score\nDQN,pong,1,10\ndqn,Pong,1.0,20")
    (board,) = boards(tmp_path, "algorithm,task,seed,score\na,pong,1,10\na,pong,2,10", tasks="pong")
    assert board.rows[0].tasks["pong"].runs == 2


def test_a_score_that_is_not_finite_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"scores.csv:2: the score of a on pong is nan"):
        boards(tmp_path, "algorithm,task,score\na,pong,NaN")


@pytest.mark.parametrize(
    ("condition", "values", "count"),
    [
        ("score_kind", ("final", "training"), 2),
        ("sticky_action_probability", (0, 0.25), 2),
        ("action_set", ("minimal", "full"), 2),
        ("sticky_action_probability", ("", 0.25), 1),
        ("eval_epsilon", (0.05, 0.001), 1),
    ],
)
def test_what_may_share_a_board(tmp_path, condition, values, count):
    found = boards(tmp_path, f"algorithm,task,score,{condition}\na,pong,1,{values[0]}\nb,pong,2,{values[1]}")
    assert len(found) == count
    assert any(note.startswith(f"{condition} is") for note in found[0].notes) == (count == 1)


def test_runs_that_could_belong_to_either_board_join_neither(tmp_path):
    text = "algorithm,task,score,sticky_action_probability\na,pong,1,0\nb,pong,2,0.25\nc,pong,3,"
    assert [[row.label for row in board.rows] for board in boards(tmp_path, text)] == [["a"], ["b"], ["c"]]


def test_scores_of_no_stated_kind_do_not_join_training_returns(tmp_path):
    assert len(boards(tmp_path, "algorithm,task,score,score_kind\na,pong,1,training\nb,pong,2,", tasks="pong")) == 2


def test_each_regime_has_a_board_with_changes_of_rank(tmp_path):
    draft = declared()
    for row in draft.find(algorithm="iqn", regime="control-high"):
        row["score"] = raw(row["task"], 0.45)
    low, high = rl_regimes.leaderboard(draft.write(tmp_path)).boards
    assert (low.regime, low.compared_with, high.compared_with) == ("control-low", None, "control-low")
    assert [(row.label, row.rank_change) for row in high.rows] == [
        *[("mine", 0), ("dueling", 0), ("iqn", 4)],
        *[("c51", -1), ("prioritized", -1), ("qr-dqn", -1), ("double-q", -1), ("dqn", 0)],
    ]


def test_an_entry_is_followed_across_sources_that_spell_it_differently(tmp_path):
    low = table(tmp_path, "algorithm,regime,task,score\nDrQ,atari-100k,pong,9\ndqn,atari-100k,pong,1", "low.csv")
    high = table(tmp_path, "algorithm,regime,task,score\ndrq,atari-1m,pong,1\nDQN,atari-1m,pong,9", "high.csv")
    rows = rl_regimes.leaderboard(low, high, tasks="pong").boards[1].rows
    assert [(row.label, row.rank_change) for row in rows] == [("dqn", 1), ("DrQ", -1)]


def test_one_seed_under_two_score_kinds_is_two_runs(tmp_path):
    text = "algorithm,task,seed,step,score,score_kind\na,pong,0,99000,9,training\na,pong,0,100000,1,best_checkpoint"
    assert [board.rows[0].tasks["pong"].mean for board in boards(tmp_path, text, tasks="pong")] == [9, 1]


def test_unequal_training_without_a_regime_is_footnoted(tmp_path):
    (board,) = boards(tmp_path, "algorithm,task,step,score\na,pong,1000,1\nb,pong,9000,2", regime=None)
    assert any(note.startswith("Runs trained for 1,000 to 9,000 steps") for note in board.notes)


def test_a_lower_optimality_gap_ranks_higher(tmp_path):
    rows = rl_regimes.leaderboard(measured().write(tmp_path), metric="optimality_gap").boards[0].rows
    assert (rows[0].label, rows[0].metrics["optimality_gap"].value) == ("mine", pytest.approx(0.4))


def test_two_submissions_of_one_algorithm_stay_apart(tmp_path):
    paths = declared().write(tmp_path / "one"), measured().write(tmp_path / "two")
    (board,) = rl_regimes.leaderboard(*paths, paths[0], regime="control-low").boards
    assert [(row.rank, row.algorithm, row.evidence) for row in board.rows[:3]] == [
        (1, "mine", "declared"),
        (1, "mine", "measured"),
        (3, "dueling", "declared"),
    ]


def test_a_name_that_is_anothers_label_replaces_nobody(tmp_path):
    first = table(tmp_path, "algorithm,task,score\ndqn,pong,1", "a.csv")
    second = table(tmp_path, f"algorithm,task,score\ndqn,pong,2\ndqn ({first}),pong,3", "b.csv")
    assert [row.tasks["pong"].mean for row in rl_regimes.leaderboard(first, second).boards[0].rows] == [3, 2, 1]


def test_changed_settings_are_footnoted(tmp_path):
    draft = measured()
    for run in draft.find(algorithm="c51"):
        run |= {"settings": {"atoms": 3}, "changed_settings": ["atoms"]}
    assert "c51: a variant, with atoms = 3." in rl_regimes.leaderboard(draft.write(tmp_path)).boards[0].notes


def test_an_interval_depends_on_neither_row_order_nor_other_entries(tmp_path):
    generator = random.Random(0)
    rows = [
        f"{name},{task},{seed},{generator.random()}" for name in "ab" for task in ("pong", "qbert") for seed in range(6)
    ]

    def metrics_of_b(lines):
        (board,) = boards(tmp_path, "\n".join(["algorithm,task,seed,raw_score", *lines]), tasks=["pong", "qbert"])
        return next(row.metrics for row in board.rows if row.label == "b")

    assert metrics_of_b(rows) == metrics_of_b(rows[:11:-1])


@pytest.mark.parametrize(("option", "nearest"), [("metric", "median"), ("suite", "atari-26"), ("regime", "atari-100k")])
def test_a_misspelt_option_names_the_nearest(tmp_path, option, nearest):
    with pytest.raises(InputError, match=f"did you mean {nearest}"):
        boards(tmp_path, "algorithm,task,score\na,pong,1", **{option: nearest + "x"})


@pytest.mark.parametrize(
    ("name", "task", "score", "normalised"),
    [
        ("human-random-2015", "alien", 3000, 0.4170),
        ("human-random", "video_pinball", 29715.39, 9.538),
        ("human-random-vp0", "video_pinball", 29715.39, 1.682),
    ],
)
def test_the_table_is_selectable_and_named(tmp_path, name, task, score, normalised):
    (board,) = boards(tmp_path, f"algorithm,task,score\na,{task},{score}", tasks=task, table=name)
    assert (board.reference_table, board.rows[0].metrics["mean"].value) == (name, pytest.approx(normalised, rel=3e-4))


def test_a_changed_file_is_read_again(tmp_path):
    for score in (10, 20):
        (board,) = boards(tmp_path, f"algorithm,task,score\na,pong,{score}", tasks="pong")
        assert board.rows[0].tasks["pong"].mean == score


def test_quoted_aggregates_have_a_board_of_their_own_and_no_other_use(regimes):
    own, quoted = rl_regimes.leaderboard("yarats2021", "korkmaz-table1", metric="mean").boards
    assert (len(own.rows), [row.algorithm for row in quoted.rows[:2]]) == (6, ["double-q", "c51"])
    assert "0.2304 ± 0.0061" in regimes("leaderboard", "korkmaz-table1").stdout
    for words in ("check", "analyze gain", "leaderboard --suite atari-5"):
        assert "aggregates only" in regimes(*words.split(), "korkmaz-table1").stderr
