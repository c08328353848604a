"""No row that could be data is left out: it is kept, or the message names the option that settles it."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import certlogit as cl


def as_text(rows):
    return io.StringIO("".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows))


def as_book(rows, *merged):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file)
    return io.BytesIO(file.getvalue())


both = pytest.mark.parametrize("save", [as_text, as_book])
COUNTS = [["dx", "deaths", "n"], ["AML", 2, 30], ["CML", 3, 41]]
PEOPLE = [["id", "arm", "age"], ["P1", "low dose", 50], ["P2", "none", 61], ["P3", "none", 47]]
BLANK = [None] * 3


@both
@pytest.mark.parametrize("last", [["ALL", 5, 52], ["overall", 5, 80], ["total", 1, 12], [None, 5, 12], ["CLL", 5, 71]])
def test_a_last_row_that_is_no_total_is_data(save, last):
    assert len(cl.read(save([*COUNTS, last]))) == 3


@both
@pytest.mark.parametrize("last", [["ALL", 5, 71], [None, 5, 71], ["Total", 5, 35.5], ["Total", 6, 72]])
def test_a_doubtful_total_is_settled_by_rows(save, last):
    with pytest.raises(cl.InputError, match=r"line 4 may hold the totals.*rows=2.*rows=3"):
        cl.read(save([*COUNTS, last]))
    assert [len(cl.read(save([*COUNTS, last]), rows=rows)) for rows in (2, 3)] == [2, 3]


@both
@pytest.mark.parametrize(
    "remarks",
    [
        [BLANK, [None, "Checked", None]],
        [BLANK, ["Source: the clinic", "Oslo", None]],
        [[None, None, "Ages were checked by hand"]],
        [["* by hand", None, None], [None, "Source: the clinic", None]],
        [BLANK, ["Source:", "the clinic", None], ["Draft", None, None]],
    ],
)
def test_remarks_in_any_column_are_left_out_and_quoted(save, remarks):
    frame = cl.read(save(PEOPLE + remarks))
    assert frame.age.tolist() == [50, 61, 47]
    assert len(frame.attrs["certlogit_notes"][""]) == len(remarks) - (BLANK in remarks)


@both
@pytest.mark.parametrize(
    "rows", [[["P4", None, None]], [[None, "high dose", None]], [BLANK, ["P4", "none", None]], [[None, None, "<5"]]]
)
def test_a_sparse_last_row_is_data(save, rows):
    assert len(cl.read(save(PEOPLE + rows))) == 4


@both
def test_any_cells_of_the_header_may_be_blank(save):
    rng, body = np.random.default_rng(0), [[k, "ab"[k % 2], k / 4 + 0.1, "yes", 7 * k] for k in range(1, 7)]
    for _ in range(12):
        blank = rng.permutation(5)[: rng.integers(4)]
        header = [None if at in blank else name for at, name in enumerate(["k", "arm", "x", "died", "z"])]
        frame = cl.read(save([["A title"]] * rng.integers(2) + [header, *body]))
        assert (len(frame), list(frame)) == (6, [name or f"column{at + 1}" for at, name in enumerate(header)])


@both
def test_a_header_is_named_or_given(save):
    rows = [[None, "arm", "site", None], ["a", "b", "c", "d"], ["e", "f", "g", "h"], ["e", "i", "j", "k"]]
    with pytest.raises(cl.InputError, match="line 1 or line 2 could be the header"):
        cl.read(save(rows))
    assert [len(cl.read(save(rows), header=line)) for line in (1, 2)] == [3, 2]
    with pytest.raises(cl.InputError, match=r"line 1 holds values.*names="):
        cl.read(save(PEOPLE[1:]))
    wanted, names = cl.read(save(PEOPLE)).set_axis(list("abc"), axis="columns"), list("abc")
    pd.testing.assert_frame_equal(cl.read(save(PEOPLE[1:]), names=names), wanted)
    pd.testing.assert_frame_equal(cl.read(save([["Title"], *PEOPLE]), names=names, header=2), wanted)
    for options, message in (
        ({"names": PEOPLE[0]}, "add header=1"),
        ({"names": ["a"], "header": 1}, "3 columns, but names= gives 1"),
        ({"header": 0}, "counted from 1"),
        ({"header": 9}, "line 9, which is empty"),
    ):
        with pytest.raises(cl.InputError, match=message):
            cl.read(save(PEOPLE), **options)


@pytest.mark.parametrize("expect", [[], ["y", "x"]])
def test_a_header_merged_over_rows_is_not_data(expect):
    rows = [["y", "x", "Blood", None], [None, None, "a", "b"], [0, 1, 2, 3], [1, 2, 3, 4]]
    frame = cl.read(as_book(rows, "A1:A2", "B1:B2", "C1:D1"), expect=expect)
    assert frame.to_dict("list") == {"y": [0, 1], "x": [1, 2], "a": [2, 3], "b": [3, 4]}


def test_a_separator_can_be_given():
    assert cl.read(io.StringIO("y:x\n0:1,5\n"), separator=":", decimal=",").to_dict("list") == {"y": [0], "x": [1.5]}


def test_row_numbers_have_a_made_up_name():
    assert cl.read(io.StringIO(",y\n0,1\n1,0\n")).attrs["certlogit_nameless"] == ["column1"]


@both
def test_narrow_tables_under_details_and_without_a_header(save):
    rows = [["Study", "Trial A"], ["Site", "Oslo"], [None, None], ["age", "died"], [50, 0], [60, 1]]
    assert cl.read(save(rows)).to_dict("list") == {"age": [50, 60], "died": [0, 1]}
    with pytest.raises(cl.InputError, match="line 1 holds values"):
        cl.read(save([["a", "yes"], ["b", "no"], ["a", "no"], ["b", "yes"]]))


@both
def test_a_table_of_words_under_details(save):
    rows = [["Study", "Trial A", None], BLANK, ["arm", "sex", "died"], ["a", "f", "no"], ["b", "f", "yes"]]
    assert cl.read(save(rows)).died.tolist() == ["no", "yes"]


def test_commas_in_every_name_and_number_separate_nothing():
    frame = cl.read(io.StringIO("dose, mg;w, kg\n0,5;1,5\n2,5;3,5\n"))
    assert frame.to_dict("list") == {"dose, mg": [0.5, 2.5], "w, kg": [1.5, 3.5]}


STRATA = [["site", "dx", "deaths", "n"], ["A", "x", 2, 30], ["A", "y", 3, 41], ["B", "x", 4, 20], ["B", "y", 7, 25]]
A, B, BOTH = ["A total", None, 5, 71], ["B", "Subtotal", 11, 45], ["Total", None, 16, 116]


@both
@pytest.mark.parametrize(
    "totals",
    [
        {1: BOTH},
        {3: A},
        {3: A, 5: B},
        {3: A, 5: B, 6: BOTH},
        {1: A, 3: B},
        {5: ["Total", "x", 6, 50], 6: ["Total", "y", 10, 66]},
    ],
)
def test_totals_anywhere_are_left_out_or_refused(save, totals):
    rows = list(STRATA)
    for at in sorted(totals, reverse=True):
        rows[at:at] = [totals[at]]
    if totals.get(6, BOTH) is not BOTH:  # margins, which lie apart from their rows
        with pytest.raises(cl.InputError, match=r"lines 6.* 7 may hold the totals"):
            cl.read(save(rows))
        assert "may hold the totals" in cl.read(save(rows), rows=6).attrs["certlogit_notes"][""][0]
    else:
        for frame in (cl.read(save(rows)), cl.read(save(rows), rows=len(rows) - 1)):
            assert (frame.n.tolist(), "totals" in frame.attrs["certlogit_notes"][""][0]) == ([30, 41, 20, 25], True)
    assert len(cl.read(save(rows), keep=["Total", "A total", "Subtotal"], rows=len(rows) - 1)) == len(rows) - 1


@pytest.mark.parametrize("word", ["Both sexes", "Persons", "Combined", "Insgesamt"])
def test_subtotals_by_other_names_are_refused(word):
    with pytest.raises(cl.InputError, match="lines 4 and 7 may hold the totals"):
        cl.read(as_text([*STRATA[:3], ["A", word, 5, 71], *STRATA[3:], ["B", word, 11, 45]]))


@both
@pytest.mark.parametrize(
    "last", [[["A+B", None, 16, 116]], [["Median", None, 3.5, 27.5]], [["Max", None, 7, 41], ["n", None, 4, 4]]]
)
def test_last_rows_that_sum_up_the_others_are_refused(save, last):
    with pytest.raises(cl.InputError, match=r"of other rows\. Give rows=4 "):
        cl.read(save(STRATA + last))
    assert cl.read(save(STRATA + last), rows=4).n.tolist() == [30, 41, 20, 25]
    assert len(cl.read(save([*STRATA, ["Max", "x", 3, 22]]))) == 5


@both
def test_a_header_is_never_a_row_of_data(save):
    with pytest.raises(cl.InputError, match="line 5 repeats the header"):
        cl.read(save(PEOPLE * 2))
    with pytest.raises(cl.InputError, match="add header=1"):
        cl.read(save(PEOPLE), names=["a", "b", "c"])
    assert cl.read(save(PEOPLE), names=["a", "b", "c"], header=1).c.tolist() == [50, 61, 47]


def test_a_first_row_with_a_missing_number_is_no_header():
    for gap in ("NA", "?"):
        assert len(cl.read(as_text([["P0", "none", gap], *PEOPLE[1:]]), names=["a", "b", "c"], missing="?")) == 4
    with pytest.raises(cl.InputError, match="line 1 holds values"):
        cl.read(as_text([["P0", "none", "NA"], *PEOPLE[1:]]))


@pytest.mark.parametrize("total", [["All", 5, 71], [None, 5, 71], ["Total", 5, 35.5]])
def test_a_doubtful_total_under_the_header_is_refused(total):
    with pytest.raises(cl.InputError, match=r"line 2 may hold the totals.*Delete"):
        cl.read(as_text([COUNTS[0], total, *COUNTS[1:]]))


def test_patients_with_a_level_named_total_are_data():
    rng = np.random.default_rng(0)
    for size in rng.integers(20, 200, 40):
        columns = rng.choice(["total", "partial", "ALL"], size), rng.integers(2, size=size), rng.integers(18, 90, size)
        assert len(cl.read(as_text([["surgery", "y", "age"], *zip(*columns, strict=True)]))) == size
