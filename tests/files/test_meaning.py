"""A value means the same after reading as it did in its file."""

import io
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import certlogit as cl
from certlogit._design.table import Table
from certlogit._design.validation import build_design

DATA = Path(__file__).parents[1] / "data"
SMOKE, PAIN = {0: "no", 1: "yes", 9: "unknown"}, {1: "none", 3: "worst"}


def read(text, /, **options):
    return cl.read(io.StringIO(text), **options)


def levels(frame):
    return set(build_design("y ~ C(g)", frame).source.levels["C(g)"])


def words(*cells, x="1"):
    return "y,x,g\n" + "".join(f"{at % 2},{x if at else 2},{cell}\n" for at, cell in enumerate(cells * 2))


@pytest.mark.parametrize("word", ["null", "nan", "Null", "na", "Na", "NAN", "None"])
def test_a_word_for_nothing_is_a_level_of_a_text_column(word):
    assert levels(read(words("present", word))) == {"present", word}
    assert levels(read(words("present", word), missing=word)) == {"present"}


@pytest.mark.parametrize(("cells", "x"), [(("present", "null"), "null"), (("PRESENT", "NULL"), "1")])
def test_a_word_that_may_mean_either_is_asked_about(cells, x):
    with pytest.raises(cl.InputError, match="may be a level or mean missing"):
        levels(frame := read(text := words(*cells, x=x)))
    assert levels(read(text, keep={"g": cells[1]})) == set(cells)
    assert levels(read(text, missing={"g": cells[1]})) == levels(frame[frame.g != cells[1]]) == {cells[0]}


def test_booleans_and_infinities_are_not_text():
    frame = read("a,b,x\nTRUE,true,Inf\nFALSE,NA,-inf\nFALSE,False,1\n")
    assert (frame.a.dtype, frame.a.tolist(), frame.x.tolist()) == (bool, [True, False, False], [np.inf, -np.inf, 1])
    assert build_design("a ~ b", frame).matrix[:, 1].tolist() == [1, 0]


def test_a_missing_code_can_be_kept():
    text = words("EU", "NA", "NULL", "us", x="NA")
    assert levels(read(text)) == {"EU", "us"}
    frame = read(text, keep={"g": ["NA", "NULL"]})
    assert (levels(frame), frame.x.isna().sum()) == ({"EU", "NA", "NULL", "us"}, 7)
    assert read("a,b\n9,9\n1,1\n", missing=9, keep={"b": 9}).isna().sum().tolist() == [1, 0]


def test_a_missing_code_that_misses_is_named():
    with pytest.raises(cl.InputError, match="Did you mean 'Unknown'"):
        read(words("a", "Unknown"), missing={"g": "unknown"})
    assert "'99' does not occur in x" in build_design("y ~ x", read(words("a"), missing={"x": 99})).source.notes[0]


@pytest.mark.parametrize(
    "pair", [("1.1", "1.10"), ("007", "7"), ("1e3", "1000"), ("1" * 18, "1" * 17 + "2"), ("1" * 30, "1" * 29 + "2")]
)
def test_identifiers_compare_as_typed(pair):
    text = "y,x,set\n" + "".join(f"{at % 2},{at},{[*pair, '', '5'][at // 2]}\n" for at in range(8))
    frame = read(text)
    for data in (frame, frame.iloc[::-1], frame[frame.x != 0], read(text, text="set").reset_index(drop=True)):
        for strata in ("set", ["set"], data["set"], data[["set"]]):
            assert set(build_design("y ~ x", data, strata=strata).source.stratum_labels) >= {*pair[1:]}
            assert len(build_design("y ~ x", data, strata=strata).source.stratum_labels) == 3


def test_a_slip_in_an_identifier_does_not_split_its_set():
    text = "y,x,set\n0,1,{}\n1,2,2\n0,3,10\n1,4,10\n"
    assert build_design("y ~ x", read(text.format("\uff12")), strata="set").source.stratum_labels == ("2", "10")
    with pytest.raises(cl.InputError, match=r"both 2 and 2\.0"):
        build_design("y ~ x", read(text.format("2.0")), strata="set")


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("007", "7")])
def test_identifiers_stay_apart_whatever_is_done_to_the_frame(pair):
    frame = read("y,x,set\n" + "".join(f"{at % 2},{at},{[*pair, '5'][at // 2]}\n" for at in range(6)))
    merged = frame.merge(pd.DataFrame({"y": [0, 1], "z": [2, 3]}))
    joined = pd.concat([frame, pd.DataFrame({"y": [0], "x": [1], "set": ["5"]})], ignore_index=True)
    for data in (merged, joined, pl.from_pandas(frame), frame.sort_values("y").reset_index(drop=True)):
        assert set(build_design("y ~ x", data, strata="set").source.stratum_labels) == {*pair, "5"}


def test_a_number_in_two_spellings_is_a_number_in_any_rows():
    frame = read(words("01", "02", "03", "1", "2", "3"))
    for rows in (frame[:3], frame[3:6]):
        assert build_design("y ~ g", rows).matrix[:, 1].tolist() == [1, 2, 3]
        assert build_design("y ~ 1", rows, weights="g").totals.tolist() == [1, 2, 3]
    scanned = cl.scan("y ~ 1", frame, predictors=["g"])
    assert scanned.estimate[0] == pytest.approx(cl.firth("y ~ g", frame).params["g"], abs=1e-6)


def sets(*cells):
    return "y,x,set\n" + "".join(f"{at % 2},{at},{cell}\n" for at, cell in enumerate([*"1122334455", *cells]))


@pytest.mark.parametrize("cell", ["?", "-", "unknown", "#DIV/0!"])
def test_rows_without_a_set_are_not_one_set(cell):
    with pytest.raises(cl.InputError, match=r"are numbered, but it has .* in data row 11"):
        build_design("y ~ x", frame := pd.read_csv(io.StringIO(text := sets(cell, cell))), strata="set")
    assert len(build_design("y ~ x", frame.astype({"set": "category"}), strata="set").source.stratum_labels) == 6
    data = read(text, missing={} if cell == "#DIV/0!" else {"set": cell})
    assert build_design("y ~ x", data, strata="set").source.missing == {"set": 2}


def test_letter_case_does_not_split_a_set():
    with pytest.raises(cl.InputError, match="differ only in case"):
        build_design("y ~ x", read(sets("6a", "6A")), strata="set")
    assert len(build_design("y ~ x", read(sets("6a", "6a", "6b", "6b")), strata="set").source.stratum_labels) == 7


@pytest.mark.parametrize(("separator", "mark", "other"), ["\t.,", ";,."])
@pytest.mark.parametrize("argument", ["weights", "trials"])
def test_a_count_with_thousands_is_not_read_as_a_decimal(separator, mark, other, argument):
    text = f"y n\n1 120\n0 2{mark}000\n".replace(" ", separator)
    with pytest.raises(cl.InputError, match=f"decimal='{other}' .* if that is 2000"):
        build_design("y ~ 1", read(text), **{argument: "n"})
    for decimal, count in ((other, 2000), (mark, 2)):
        assert build_design("y ~ 1", read(text, decimal=decimal), **{argument: "n"}).totals.tolist() == [120, count]


@pytest.mark.parametrize("code", ["9,99", "999, -9", "990-999", ">900", {"x": "99 999"}])
def test_a_list_or_range_is_not_one_missing_code(code):
    with pytest.raises(cl.InputError, match="give each code by itself"):
        read(words("a", x="999"), missing=code)


def test_a_missing_code_for_all_columns_occurs_or_is_named(tmp_path):
    assert read(words("1-2", "a"), missing="1-2").g.isna().sum() == 2
    notes = read(words("a", x="999"), missing=[99, 999]).attrs["certlogit_notes"]
    assert notes == {"": ["The missing code '99' does not occur in the file."]}
    pd.DataFrame({"x": [99.9, 1.5]}, dtype="float32").to_parquet(tmp_path / "a.parquet")
    assert cl.read(tmp_path / "a.parquet", missing=99.9).x.isna().tolist() == [True, False]


def test_spellings_that_mark_no_identifier_are_numbers():
    for cells in (("2", "2.0"), (".5", "0.5"), ("1.1", "1.10", "-3"), ("1 000", "1000")):
        assert read(words(*cells)).g.tolist() == [float(cell.replace(" ", "")) for cell in cells * 2]
    assert pd.to_numeric(read("y;x\n0;1,1\n1;1,10\n").x).tolist() == [1.1, 1.1]


def test_a_date_out_of_range_leaves_other_columns_dates(tmp_path):
    frame = pd.DataFrame({"born": [1.36e10] * 2, "y": [0, 1], "seen": [1.36e10, 6.3e12]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format={"born": "DATETIME20", "seen": "DATETIME20"})
    found = cl.read(tmp_path / "a.sav")
    assert found.born[0] == datetime(1582, 10, 14) + timedelta(seconds=1.36e10)
    assert (found.seen.tolist(), list(found.attrs["certlogit_notes"])) == ([1.36e10, 6.3e12], ["seen"])


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    frame = pd.DataFrame({"smoke": [0, 1, 9, 0, 1, 1], "pain": [1, 2, 3, 1, 2, 3], "y": [0, 1, 1, 1, 0, 0]})
    write = getattr(pyreadstat, f"write_{request.param}")
    write(frame, path := tmp_path / f"a.{request.param}", variable_value_labels={"smoke": SMOKE, "pain": PAIN})
    return path


def test_missing_takes_a_code_or_a_label(labelled):
    for code in (9, "9", "unknown", "Unknown", {"smoke": "unknown"}, {"smoke": 9.0}):
        assert cl.read(labelled, missing=code).smoke.cat.codes.tolist() == [0, 1, -1, 0, 1, 1]
    assert cl.read(labelled, missing={"pain": "worst"}).pain.isna().sum() == 2
    for code in ({"smoke": "unknwon"}, {"smoke": 8}, {"pain": "bad"}):
        with pytest.raises(cl.InputError, match="no code or label"):
            cl.read(labelled, missing=code)
    assert cl.read(labelled, labels=False).smoke.tolist() == [0, 1, 9, 0, 1, 1]


def test_codes_last_while_rows_move_and_not_once_values_change(labelled, tmp_path):
    frame = cl.read(labelled)
    frame.to_parquet(tmp_path / "copy")
    some = frame[frame.y == 1]
    for kept in (frame, some, some.reset_index(drop=True), frame.iloc[::-1], frame.astype({"smoke": str})):
        assert Table(kept).codes("smoke") == {"no": 0, "yes": 1, "unknown": 9}
        assert Table(kept).codes("pain") == {"none": 1, "worst": 3}
    swapped = frame.smoke.cat.rename_categories({"no": "yes", "yes": "no"})
    for smoke, pain in ((swapped, 4 - frame.pain), (frame.smoke.cat.codes, frame.pain - 1), ("never", "mild")):
        changed = Table(frame.assign(smoke=smoke, pain=pain))
        assert changed.codes("smoke") == changed.codes("pain") == {}


def test_declared_missing_codes_can_be_kept(tmp_path):
    labels = {"g": {1: "low", 9: "refused"}}
    frame = pd.DataFrame({"g": [1, 9]})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"g": [9]})
    assert cl.read(path).g.isna().tolist() == [False, True]
    assert cl.read(path, keep=9).g.tolist() == cl.read(path, keep={"g": "refused"}).g.tolist() == ["low", "refused"]


def test_intact_files_are_read(tmp_path):
    frame = pd.DataFrame({"k": pd.array([1, None], dtype="Int8"), "note": "wxyz", "seen": [1.36e10, 6.3e12]})
    pyreadstat.write_sav(frame[["seen"]], tmp_path / "a.sav", variable_format={"seen": "DATETIME20"})
    assert cl.read(tmp_path / "a.sav").seen.tolist() == [1.36e10, 6.3e12]
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, version=117)
    for encoding in ("latin-1", "cp1252", "utf_8", "shift_jis"):
        np.testing.assert_array_equal(cl.read(path, encoding=encoding).k, np.array([1, np.nan]), strict=True)
    path.write_bytes(path.read_bytes().replace(b"wxyz", "👍".encode()))
    with pytest.raises(cl.InputError, match="Give its encoding"):
        cl.read(path)
    assert cl.read(path, encoding="utf-8").note[0] == "👍"
    frame.to_excel(book := io.BytesIO(), index=False)
    raw = bytearray(book.getvalue())
    for member in zipfile.ZipFile(book).infolist():
        raw[member.header_offset + 10] ^= 1  # one of the two copies of its time stamp
    assert cl.read(io.BytesIO(raw)).shape == (2, 3)


def test_r_data_frames():
    # Made-up rows, saved by R: a tibble with a haven column and a scaled one, and a workspace that also has a model.
    frame = cl.read(DATA / "columns.rds")
    cells = frame.astype(object).where(frame.notna(), None).to_dict("list")
    assert cells["y"] == [True, False, None, True]
    assert (cells["k"], cells["x"], cells["big"]) == ([1, None, 3, 4], [0.1, None, 2, 3], [1, 2, 0, 0])
    assert (cells["s"], cells["smoke"]) == (["null", "é", None, "NA"], ["no", "yes", None, "yes"])
    assert cells["day"][1] == pd.Timestamp("2020-01-02")
    assert build_design("y ~ g + z", frame).names == ("Intercept", "g[T.high]", "z")
    assert Table(frame).codes("smoke")["yes"] == 1
    for options in ({"sheet": "e"}, {"expect": ["u", "v"]}):
        found = cl.read(DATA / "workspace.RData", **options)
        assert found.to_dict("list") == {"column1": ["a", "b"], "u": [1, 2], "v": [2.5, 1]}
