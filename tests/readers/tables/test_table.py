import csv
import gzip
import io

import pytest
from builders import table
from hypothesis import given
from hypothesis import strategies as st

import rl_regimes
from rl_regimes import InputError

CLEAN = "algorithm,task,seed,score\ndouble-q,ms_pacman,0,1234.5\nDrQ,pong,1,-20.25\n"
EXPECTED = [("double-q", "ms_pacman", "0", 1234.5), ("DrQ", "pong", "1", -20.25)]


def read(path):
    return [(each.algorithm, each.task, each.seed, each.score) for each in rl_regimes.load(path).results]


def problems(path):
    with pytest.raises(InputError) as refusal:
        rl_regimes.load(path, regime="atari-100k")
    return [f"{each.where.removeprefix(str(path))} {each.cause}" for each in refusal.value.problems]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        "Results of Tuesday,,,\n\n" + CLEAN,
        CLEAN.replace("DrQ", "algorithm,task,seed,score\nDrQ"),
        CLEAN.replace("-20", "\N{MINUS SIGN}20"),
        ",Score,Game,RUN,Algorithm,note\n0,1.2345e3,MsPacman,0.0,DDQN,x\n1,-20.25,ALE/Pong-v5,01,DrQ,\n",
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read(table(tmp_path, text)) == EXPECTED


def test_gzip(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    assert read(table(tmp_path, packed, "scores.csv.gz")) == EXPECTED
    assert "not a whole gzip file" in problems(table(tmp_path, packed[:-12], "cut.csv.gz"))[0]


def test_every_damaged_row_is_named_by_its_line(tmp_path):
    text = 'algorithm,task,score,eval_epsilon\n\na,pong,n/a,\na,pong,1,234,0\n,pong,,\na,pnog,1,\na,pong,"1,234",5\n'
    assert problems(table(tmp_path, text)) == [
        ":3 the score 'n/a' is not a plain number.",
        ":4 the row has 5 cells, but the header has 4.",
        ":5 the algorithm '' is empty.",
        ":5 the score '' is empty.",
        ":7: eval_epsilon found 5.0, but the value should be less than or equal to 1.",
        ":7 the score '1,234' may have a thousands separator or a decimal comma.",
        ":6 unknown atari task 'pnog'.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the table is empty"),
        ("algorithm,task,score\n", "no scores"),
        ("algorithm,game,mean\na,pong,1", "no column score among algorithm, game and mean"),
        ("algorithm,task,game,score\na,pong,pong,1", "task and game mean the same"),
        ("algorithm;task;score\na;pong;1,5\na;alien;1.234", "other cells have decimal commas"),
        ("algorithm;task;step;score\na;pong;100.000;1", "thousands separator"),
        ("algorithm,task,seed,score\na,pong,0,1\na,pong,Mean,1", "names a summary of runs"),
        ("algorithm,task,score\na,pong,1_000", "not a plain number"),
        ('algorithm,task,score\n"a,pong,1\nb",pong,2', "quote that is not closed"),
        ("algorithm,task,score,regime\na,pong,1,atari-100k\nb,pong,1,", "names no regime"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unreadable_table_names_the_cause(tmp_path, text, cause):
    assert cause in problems(table(tmp_path, text))[0]


def test_a_file_past_the_limit_is_refused_even_when_compressed(tmp_path):
    assert "over the limit" in problems(table(tmp_path, gzip.compress(b"0" * (2**27 + 1), 1), "scores.csv.gz"))[0]


def test_marks_keep_names_apart_and_case_does_not(tmp_path):
    text = "algorithm,task,score\nDQN+,pong,1\nQRDQN,pong,1\nPrior,pong,1\nDrQ,pong,1\ndrq,alien,1\nDrQ(eps),pong,1"
    assert rl_regimes.load(table(tmp_path, text)).algorithms == ["prioritized", "qr-dqn", "DQN+", "DrQ", "DrQ(eps)"]


def test_numbers_keep_names_apart(tmp_path):
    names = ["n-1-10", "n-11-0", "lr1e-3", "lr1e3"]
    text = "\n".join(["algorithm,task,score", *(f"{name},pong,1" for name in [*names, "C-51", "N 1_10"])])
    assert rl_regimes.load(table(tmp_path, text)).algorithms == ["c51", *names]


@pytest.mark.parametrize("twin", ["DrQe\u0301", "\uff24rQé", "DrQé.", "DrQé\u200b"])
def test_names_that_look_alike_are_one_algorithm(tmp_path, twin):
    assert rl_regimes.load(table(tmp_path, f"algorithm,task,score\nDrQé,pong,1\n{twin},alien,1")).algorithms == ["DrQé"]


@given(
    scores=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    name=st.text('xé,;"<|', min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, scores, name, delimiter, quoting):
    text = io.StringIO()
    rows = [(name, "pong", str(seed), score) for seed, score in enumerate(scores)]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("algorithm", "task", "seed", "score"), *rows])
    assert read(table(tmp_path_factory.mktemp("table"), text.getvalue())) == rows


@given(position=st.integers(0, len(CLEAN)), junk=st.text('\0\n\r",;.-e9 é', max_size=4), cut=st.integers(0, 9))
def test_a_damaged_table_is_read_or_refused_and_never_crashes(tmp_path_factory, position, junk, cut):
    path = table(tmp_path_factory.mktemp("table"), CLEAN[:position] + junk + CLEAN[position + cut :])
    try:
        outcome = rl_regimes.leaderboard(path).boards
    except InputError as error:
        outcome = [problem for problem in error.problems if problem.where.startswith(str(path)) and problem.fix]
    assert outcome


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "20.5"], [1234, 20.5]),
        (["1,234", "20,5"], [1.234, 20.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1 234", "-12'345"], [1234, -12345]),
    ],
)
def test_other_cells_settle_a_number_that_has_two_readings(tmp_path, cells, expected):
    text = "\n".join(["algorithm;task;seed;score", *(f"a;pong;{seed};{cell}" for seed, cell in enumerate(cells))])
    assert [score for *_, score in read(table(tmp_path, text))] == expected


@pytest.mark.parametrize(
    "cells", [["1.234", "7"], ["1,234", "7"], ["1,23,4", "0.5"], ["1,234.5", "2,5"], ["1 23", "7"]]
)
def test_a_number_that_nothing_settles_is_refused(tmp_path, cells):
    text = "\n".join(["algorithm;task;seed;score", *(f"a;pong;{seed};{cell}" for seed, cell in enumerate(cells))])
    assert problems(table(tmp_path, text))[0].startswith(f":2 the score {cells[0]!r}")
