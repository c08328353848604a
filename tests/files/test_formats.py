"""Workbooks, Parquet, and the files of statistical packages."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import certlogit as cl
from certlogit._design.validation import build_design

CLEAN = pd.read_csv(Path(__file__).parents[2] / "examples" / "endometrial.csv")
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_design_and_names_damage(tmp_path, suffix):
    path = tmp_path / f"study.{suffix}"
    WRITERS[suffix](CLEAN, path)
    design = build_design("HG ~ NV + PI + EH", cl.read(path))
    np.testing.assert_array_equal(design.matrix[:, 1:], CLEAN[["NV", "PI", "EH"]])
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(cl.InputError, match="damaged or cut short"):
        cl.read(path)


@pytest.mark.parametrize(
    ("suffix", "module"), [("xlsx", "python_calamine"), ("parquet", "pyarrow"), ("dta", "pyreadstat")]
)
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, suffix, module):
    WRITERS[suffix](CLEAN, path := tmp_path / f"study.{suffix}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(cl.MissingDependencyError, match="'files' extra"):
        cl.read(path)


def test_a_sheet_as_people_type_it(tmp_path):
    rows = [["Pilot study"], [], [None, "y ", "x", "g"], [None, True, 1.234, "None"], [], [None, False, "2,5", " b"]]
    rows += [[None, True, "NA", "b"], [None, None, 3, "b"], [], [None, "Typed from the forms"]]
    design = build_design("y ~ x + g", cl.read(workbook(tmp_path / "a.xlsx", data=rows)))
    assert design.names == ("Intercept", "x", "g[T.b]")
    assert (design.matrix[:, 1].tolist(), design.successes.tolist()) == ([1.234, 2.5], [1, 0])
    assert design.source.missing == {"y": 1, "x": 1}


def test_a_cell_merged_down_a_column_holds_for_its_rows(tmp_path):
    rows = [[], [None, "set", "y"], [None, "a", 0], [None, None, 1], [None, None, 1]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", data=rows))
    book["data"].merge_cells("B3:B4")
    book.save(path)
    assert cl.read(path).fillna("missing").to_dict("list") == {"set": ["a", "a", "missing"], "y": [0, 1, 1]}


def test_stray_cells_and_dates_in_a_numeric_column_are_named(tmp_path):
    for cell, shown in (("<5", "<5"), (pd.Timestamp("2024-05-01"), "2024-05-01")):
        path = workbook(tmp_path / "a.xlsx", data=[["y", "x"], [0, 1], [1, cell], [1, 2.5]])
        with pytest.raises(cl.InputError, match=f"data row 2 has '{shown}"):
            build_design("y ~ x", cl.read(path))


def test_sheets_are_chosen_by_name_or_by_their_columns(tmp_path):
    path = workbook(tmp_path / "a.xlsx", About=[["name", "meaning"], ["y", "died"]], Data=[["y", "x"], [0, 7]])
    for options in ({"sheet": "data"}, {"sheet": 2}, {"expect": ["y", "x"]}):
        assert cl.read(path, **options).to_dict("list") == {"y": [0], "x": [7]}
    assert "sheet 'Data' is read" in build_design("y ~ x", cl.read(path, expect=["y", "x"])).source.notes[0]
    with pytest.raises(cl.InputError, match=r"no sheet 'Dta'\. Did you mean 'Data'"):
        cl.read(path, sheet="Dta")


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"y": [0, 1, 1, 0, 1], "dose": [1, 2, 9, 3, 1], "age": [30, 40, 50, 999, 88]})
    labels = {
        "y": {0: "well", 1: "ill"},
        "dose": {1: "low", 2: "high", 9: "refused"} | {3: "top"},
        "age": {88: "unsure"},
    }
    ranges = {"dose": [9], "age": [{"lo": 900, "hi": 999}]}
    pyreadstat.write_sav(frame, path := tmp_path / "a.SAV", variable_value_labels=labels, missing_ranges=ranges)
    design = build_design("y ~ dose + age", cl.read(path))
    assert design.names == ("Intercept", "dose[T.high]", "age")
    assert (design.source.event, design.successes.tolist()) == ("ill", [0, 1, 1])
    assert design.source.missing == {"dose": 1, "age": 1}
    assert "88 = 'unsure'" in design.source.notes[0]
    assert build_design("y ~ age", cl.read(path, missing=88), event=0).successes.tolist() == [1, 0, 0]


def test_stata_labels_extended_missing_and_single_precision(tmp_path):
    frame = pd.DataFrame({"y": [0, 1, 1], "g": [2, 1, 1], "x": np.float32([0.1, 0.7, np.nan])})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels={"g": {1: "same", 2: "same"}})
    design = build_design("y ~ x + g", cl.read(path))
    assert (design.names[2], design.matrix[:, 1].tolist()) == ("g[T.same (2)]", [0.1, 0.7])
    frame = pd.DataFrame({"y": [0, 1, 1], "g": [1.0, 2.0, "a"]})
    labels = {"g": {1: "low", 2: "high", "a": "refused"}}
    pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values={"g": ["a"]})
    source = build_design("y ~ g", cl.read(path)).source
    assert (source.levels, source.missing) == ({"g": ("low", "high")}, {"g": 1})


def test_sas_with_and_without_a_catalog(tmp_path, monkeypatch):
    # Four made-up rows, written by R's haven. pyreadstat cannot write a catalog, so its content is put in its place.
    path = tmp_path / "doses.sas7bdat"
    path.write_bytes((Path(__file__).parents[1] / "data" / path.name).read_bytes())
    design = build_design("y ~ dose + x + site", cl.read(path))
    assert design.matrix.tolist() == [[1, 2, 0.1, 0], [1, 1, 0.7, 1]]
    assert design.source.missing == {"dose": 1, "x": 1, "site": 1}
    (tmp_path / "formats.sas7bcat").touch()
    catalog = SimpleNamespace(value_labels={"DOSE": {1.0: "low", 2.0: "high"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda _: (None, catalog))
    assert build_design("y ~ dose", cl.read(path)).source.levels == {"dose": ("low", "high")}


def test_parquet_keeps_order_precision_and_a_named_index(tmp_path):
    columns = {"y": [0, 1, 1], "g": ["high", "low", "low"], "x": [0.1, 0.7, 1], "t": [2**60, 2**60 + 1, None]}
    pl.DataFrame(columns, schema_overrides={"g": pl.Enum(["low", "high"]), "x": pl.Float32}).write_parquet(
        tmp_path / "a"
    )
    design = build_design("y ~ x + g", cl.read(tmp_path / "a"), strata="t")
    assert (design.names, design.matrix[:, 0].tolist(), design.strata.tolist()) == (
        ("x", "g[T.high]"),
        [0.1, 0.7],
        [0, 1],
    )
    CLEAN.set_index("HG").to_parquet(tmp_path / "b")
    assert "HG" in cl.read(tmp_path / "b")
