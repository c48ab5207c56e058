import pytest
from builders import table
from imports import imported, refused

import rl_regimes
from rl_regimes import InputError


def tidy(score_column="score", **scores):
    return "\n".join([f"algorithm,task,{score_column}", *(f"a,{task},{score}" for task, score in scores.items())])


@pytest.mark.parametrize(
    "scores",
    [
        {"alien": 0.4018},
        {"cartpole": 0.9, "acrobot": 0.8},
        {"alien": 40, "assault": 300, "hero": 25, "skiing": 63, "pong": 90},
    ],
)
def test_normalised_scores_are_questioned_unless_called_raw(tmp_path, scores):
    with pytest.raises(InputError, match="the scores of a look normalised"):
        rl_regimes.load(table(tmp_path, tidy(**scores)))
    vouched = rl_regimes.load(table(tmp_path, tidy("Raw score", **scores)))
    assert [each.score for each in vouched.results] == list(scores.values())


@pytest.mark.parametrize(
    "scores",
    [
        {"pong": 0.4, "boxing": 0.2, "freeway": 0.1},
        {"alien": 0, "hero": 0, "krull": 0},
        {"alien": 180.5, "hero": 40.5, "krull": 1500},
        {"cartpole": 9.4, "acrobot": -70.2},
        {"skiing": -3300.5},
    ],
)
def test_low_raw_scores_are_not(tmp_path, scores):
    assert len(rl_regimes.load(table(tmp_path, tidy(**scores))).results) == len(scores)


def test_one_normalised_algorithm_among_raw_ones_is_named(tmp_path):
    with pytest.raises(InputError) as refusal:
        rl_regimes.load(table(tmp_path, "Game,a,b,c\nAlien,900.5,0.4,700\nHero,3000,0.1,2000"))
    assert [each.cause.partition(" look")[0] for each in refusal.value.problems] == ["the scores of b"]


def test_the_word_that_they_are_raw_stays_with_the_submission(tmp_path):
    path = table(tmp_path, tidy(alien=0.5))
    assert "--raw" in refused(tmp_path / "out", "tidy", path)
    assert imported(tmp_path / "out", "tidy", path, "--raw")[0][0].score == 0.5


def test_percentages_are_turned_back(tmp_path):
    flags = ["--normalised", "human-random", "--percent"]
    (result,), _ = imported(tmp_path / "out", "wide", table(tmp_path, "Game,a\nPong,50%"), *flags)
    assert result.score == pytest.approx(-3.05)  # Halfway from -20.7 to 14.6.
