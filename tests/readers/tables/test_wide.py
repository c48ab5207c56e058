import csv
import io

import pytest
import xlsxwriter
from builders import table
from hypothesis import given
from hypothesis import strategies as st
from imports import imported, refused, scores

import rl_regimes
from rl_regimes import InputError

CLEAN = "Game,DDQN,DrQ\nAlien,1234.5,702\nPong,-20.25,3\n"
EXPECTED = {
    ("double-q", "alien", None): 1234.5,
    ("double-q", "pong", None): -20.25,
    ("DrQ", "alien", None): 702,
    ("DrQ", "pong", None): 3,
}


def read(path):
    return scores(rl_regimes.load(path).results)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for line, cells in enumerate(csv.reader(io.StringIO(text), delimiter=";" if ";" in text else ",")):
                sheet.write_row(line, 0, cells)
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("Game", ""),
        "Table 2: raw scores,,\n\n" + CLEAN + "* from the paper,,\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1234.5", '"1,234.5 ± 5.1"').replace("702", "**702** (12)").replace(",3", ",3 +/- 1"),
        ",Game,DDQN,DrQ\n0,Alien,1234.5,702\n1,Pong,-20.25,3",
        "Game,Random,Human,DDQN,DDQN std,DrQ,Mean\nAlien,227.8,7127.7,1234.5,9,702,968\nPong,-20.7,14.6,-20.25,1,3,-8",
        CLEAN + "Mean HNS,8%,37%\nMedian,0.08,0.37\n#Superhuman,0,0\n",
        "Method,Alien,ALE/Pong-v5,Median\nAvg. Human,7127.7,14.6,1\nDDQN,1234.5,-20.25,0\nDrQ,702,3,0",
        "DDQN,DrQ,Game\n1234.5,702,Alien\n-20.25,3,Pong",
        "Alien,Pong,Method,Source\n1234.5,-20.25,**DDQN**,van Hasselt 2016\n702,3,\\textbf{DrQ},ours",
        ",Alien,Pong\nDDQN,1234.5,-20.25\nDrQ,702,3",
    ],
)
def test_a_table_as_papers_print_it_reads_as_the_clean_one(tmp_path, text):
    assert read(table(tmp_path, text)) == EXPECTED
    assert read(workbook(tmp_path / "scores.xlsx", Notes="hello", Scores=text)) == EXPECTED


def test_an_algorithm_may_have_a_yardsticks_word_in_its_name(tmp_path):
    text = "Game,Random Ensemble Mixture,Averaged-DQN,Random agent\nPong,1,2,3"
    submission = rl_regimes.load(table(tmp_path, text))
    assert (submission.algorithms, submission.unread_columns) == (
        ["Random Ensemble Mixture", "Averaged-DQN"],
        ("Random agent",),
    )


def test_a_blank_is_missing_and_not_zero(tmp_path):
    results, said = imported(tmp_path / "out", "wide", table(tmp_path, CLEAN.replace("702", "-")))
    assert scores(results) == {key: score for key, score in EXPECTED.items() if score != 702}
    assert "no score for DrQ on Alien" in said


def test_a_column_of_remarks_is_left_out_once_the_table_is_said_to_be_wide(tmp_path):
    results, said = imported(tmp_path / "out", "wide", table(tmp_path, "Game,DQN,Note\nPong,3,see 2\nBoxing,4,"))
    assert ([each.score for each in results], "Not read: Note" in said) == ([3, 4], True)


def test_seeds_may_be_a_column_or_the_headings(tmp_path):
    expected = {("dqn", "pong", "1"): 5, ("dqn", "pong", "2"): 7}
    assert read(table(tmp_path, "game,seed,DQN\npong,1,5\npong,2,7")) == expected
    by_heading = table(tmp_path, "game,seed 1,seed 2\npong,5,7")
    assert "--algorithm" in refused(tmp_path / "out", "wide", by_heading)
    assert scores(imported(tmp_path / "out", "wide", by_heading, "--algorithm", "dqn")[0]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1234.5", "1,234.5"), ":2: the row has 4 cells, but the header has 3"),
        (CLEAN.replace(",702", ""), ":2: the row has 2 cells"),
        (CLEAN.replace("702", "7o2"), ":2: the score '7o2' of DrQ on Alien is not a plain number"),
        (CLEAN.replace("702", "70%"), "is a percentage"),
        (CLEAN.replace("Alien", "Alein"), ":2: unknown atari task 'Alein'"),
        ('Game,DQN\nAlien,"1,234"', "may have a thousands separator"),
        ("Game,DQN,dqn\nPong,1,2", "mean the same"),
        ("Game,DQN,,C51\nPong,1,2,3", "no heading"),
        ("Game,DQN,C51\n,200M,100K\nPong,1,2", "no column"),
        ("game,seed,GameScoreAverage\npong,1,2", "no column algorithm or score"),
        ("game,mean,std\npong,1,2", "no column algorithm or score"),
        ("game,agent,result\npong,dqn,2", "no column algorithm or score"),
        ("Game,DQN\nAlien,0.4\nPong,0.9", "look normalised"),
    ],
)
def test_what_is_damaged_or_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(table(tmp_path, text))


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    path = workbook(tmp_path / "scores.xlsx", Old=CLEAN.replace("702", "1"), New=CLEAN)
    with pytest.raises(InputError, match=r"(?s)Old and New.*as a file of its own") as refusal:
        read(path)
    assert "--sheet" in refusal.value.for_command_line()
    assert scores(imported(tmp_path / "out", "wide", path, "--sheet", "New")[0]) == EXPECTED


def test_a_damaged_workbook_is_refused(tmp_path):
    whole = workbook(tmp_path / "scores.xlsx", Scores=CLEAN).read_bytes()
    for content in (whole[:-40], whole[:300] + bytes(900) + whole[1200:], CLEAN.encode()):
        with pytest.raises(InputError, match=r"cannot be read as an \.xlsx workbook"):
            read(table(tmp_path, content, "scores.xlsx"))


def test_init_makes_a_wide_table_tidy(tmp_path, regimes):
    assert regimes("init", tmp_path / "new", "--from", workbook(tmp_path / "t.xlsx", Scores=CLEAN)).exit_code == 0
    assert read(tmp_path / "new") == EXPECTED


@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=4, max_size=4),
    marks=st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
    transposed=st.booleans(),
)
def test_either_way_round_and_in_any_notation_the_scores_are_the_same(tmp_path_factory, cents, marks, transposed):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    rows = [("", "a", "b"), ("Pong", *cells[:2]), ("Boxing", *cells[2:])]
    text = "\n".join(map("\t".join, zip(*rows, strict=True) if transposed else rows))
    keys = [(name, task, None) for task in ("pong", "boxing") for name in "ab"]
    expected = {key: each / 100 for key, each in zip(keys, cents, strict=True)}
    assert read(table(tmp_path_factory.mktemp("wide"), text)) == expected


@given(position=st.integers(0, len(CLEAN)), junk=st.text('\0\n",;.-(±9 é', max_size=4), cut=st.integers(0, 9))
def test_a_damaged_table_is_read_or_refused_and_never_crashes(tmp_path_factory, position, junk, cut):
    path = table(tmp_path_factory.mktemp("wide"), CLEAN[:position] + junk + CLEAN[position + cut :])
    try:
        outcome = read(path)
    except InputError as error:
        outcome = [problem for problem in error.problems if problem.where.startswith(str(path)) and problem.fix]
    assert outcome
