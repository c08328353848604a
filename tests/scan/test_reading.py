"""A scan reads and codes its columns as a single fit does."""

import io

import numpy as np
import pandas as pd
import pytest
from scan.studies import cohort, write_bed

import certlogit as cl
from certlogit._cli.app import run

ROWS = 60
DATA = cohort(ROWS, 1, level=0)[["y", "age"]].assign(IID=[f"{1 + k // 20}.{1 + k % 20}" for k in range(ROWS)])
CALLS = np.random.default_rng(2).integers(0, 3, ROWS)
WANTED = cl.firth("y ~ age + g", DATA.assign(g=CALLS)).params["g"]


def command(capsys, *words):
    with pytest.raises(SystemExit):
        run(["scan", *map(str, words), "--format", "csv"])
    printed = capsys.readouterr()
    return pd.read_csv(io.StringIO(printed.out)) if printed.out else printed.err


@pytest.mark.parametrize("name", ["b.csv", "b.xlsx", "b.parquet", "b.dta"])
def test_missing_codes_reach_the_scanned_file(tmp_path, capsys, name):
    DATA.to_csv(first := tmp_path / "a.csv", index=False)
    calls, second = DATA[["IID"]].assign(g=np.where(np.arange(ROWS) < 7, -9, CALLS)), tmp_path / name
    write = {".csv": calls.to_csv, ".xlsx": calls.to_excel, ".parquet": calls.to_parquet}.get(second.suffix)
    write(second, index=False) if write else calls.to_stata(second, write_index=False)
    for code in ("-9", "g=-9"):
        assert command(capsys, first, "y ~ age", "--predictors", second, "--missing", code)["n"][0] == ROWS - 7
    assert "no column 'h'" in command(capsys, first, "y ~ age", "--predictors", second, "--missing", "h=-9")
    options = {"predictors": second, "output": tmp_path / "out.csv"}
    assert cl.scan("y ~ age", DATA, reading={"missing": -9}, **options)["n"][0] == ROWS - 7
    with pytest.raises(cl.InputError, match="options have changed"):
        cl.scan("y ~ age", DATA, **options)


def test_sample_ids_compare_as_typed(tmp_path):
    DATA.to_csv(tmp_path / "a.csv", index=False)
    DATA[["IID"]].assign(g=CALLS).iloc[::-1].to_csv(tmp_path / "b.csv", index=False)
    bed = write_bed(tmp_path / "g.bed", CALLS[::-1, None], DATA["IID"][::-1])
    for source in (tmp_path / "b.csv", bed):
        result = cl.scan("y ~ age", cl.read(tmp_path / "a.csv"), predictors=source)
        assert result["estimate"].tolist() == pytest.approx([WANTED], abs=1e-6)
    ids = [str(k) for k in range(ROWS)]
    result = cl.scan("y ~ age", DATA.assign(IID=["007", *ids[1:7], "x", *ids[8:]]), predictors={"IID": ids, "g": CALLS})
    assert result["n"][0] == ROWS - 2
    assert "'007' in the data is not matched to '7'" in result.attrs["notes"][1]


@pytest.mark.parametrize("reference", [{}, {"text": "Y", "coded": "unexposed"}, {"coded": 2}])
def test_two_levels_are_coded_as_in_a_single_fit(tmp_path, reference):
    frame = DATA.assign(text=np.where(CALLS, "Y", "N"), coded=1 + (CALLS > 1), three=CALLS)
    labels = {"coded": {1: "exposed", 2: "unexposed"}, "three": {0: "AA", 1: "AG", 2: "GG"}, "y": {0: "well", 1: "ill"}}
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    data = cl.read(tmp_path / "a.dta")
    result = cl.scan("y ~ age", data, predictors=["text", "coded", "three"], reference=reference)
    for row in result[:2].itertuples():
        own = {name: "unexposed" if level == 2 else level for name, level in reference.items() if name == row.predictor}
        term, estimate = list(cl.firth(f"y ~ age + {row.predictor}", data, reference=own).params.items())[-1]
        assert row.estimate == pytest.approx(estimate, abs=1e-6)
        assert row.note.startswith(f"Counts {term[:-1].partition('[T.')[2]!r} against")
    assert (result["status"][2], "labels=False" in result["note"][2]) == ("invalid", True)
    codes = cl.scan("y ~ age", cl.read(tmp_path / "a.dta", labels=False), predictors=["three"])
    assert codes["estimate"][0] == pytest.approx(WANTED, abs=1e-6)
    for event, events in ((None, DATA["y"].sum()), (0, ROWS - DATA["y"].sum()), ("ill", DATA["y"].sum())):
        assert cl.scan("~ age", data, outcomes=["y"], event=event)["events"][0] == events


def test_row_numbers_of_a_scanned_file_are_no_predictor(tmp_path):
    pd.DataFrame({"g": CALLS}).to_csv(tmp_path / "b.csv")
    assert cl.scan("y ~ age", DATA, predictors=tmp_path / "b.csv")["predictor"].tolist() == ["g"]


def test_scanned_names_are_found_in_any_letter_case(tmp_path, capsys):
    DATA.assign(RS1=CALLS).to_csv(path := tmp_path / "a.csv", index=False)
    for word in ("rs1", "rs*"):
        assert command(capsys, path, "y ~ age", "--predictors", word)["estimate"][0] == pytest.approx(WANTED, abs=1e-6)
