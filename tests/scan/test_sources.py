import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scan.studies import NUMBERS, cohort, genotypes, write_bed
from scipy import sparse

import certlogit as cl
from certlogit._scan import plan

ROWS = 203
DATA = cohort(ROWS, 1, level=-1).assign(IID=[f"{k:04d}" for k in range(ROWS)])
CALLS = genotypes(ROWS, 60, 2, 0.03)[:, 40:]
FRAME = pd.DataFrame(CALLS).add_prefix("rs")
ORDER = np.random.default_rng(3).permutation(ROWS)


@pytest.fixture(autouse=True)
def narrow_blocks(monkeypatch):
    monkeypatch.setattr(plan, "WIDEST", 16)


def assert_same(result, rows=slice(None)):
    wanted = cl.scan("y ~ age", DATA[rows], predictors=CALLS[rows])
    np.testing.assert_allclose(result[["n", *NUMBERS]], wanted[["n", *NUMBERS]], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "columns",
    [
        CALLS.astype(np.float32),
        CALLS.tolist(),
        np.nan_to_num(CALLS, nan=-127).astype(np.int8),
        np.ma.masked_array(np.nan_to_num(CALLS).astype(int), np.isnan(CALLS)),
        sparse.csr_matrix(CALLS),
        sparse.coo_array(CALLS),
        FRAME,
        FRAME.astype("Int8"),
        FRAME.astype(pd.SparseDtype(float, 0)),
        FRAME.set_axis(["."] * 20, axis="columns"),
        FRAME.assign(IID=DATA["IID"]).iloc[ORDER],
        FRAME.set_index(DATA["IID"]).iloc[ORDER],
        dict(FRAME.items()),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME.astype("Int8")).lazy(),
    ],
    ids=lambda columns: type(columns).__name__,
)
def test_every_container_gives_the_same_rows(columns):
    assert_same(cl.scan("y ~ age", DATA, predictors=columns))


def test_columns_of_the_data_and_arrays_for_the_model():
    result = cl.scan("y ~ .", pl.from_pandas(DATA[["y", "age"]].join(FRAME)), predictors=list(FRAME))
    assert_same(result)
    assert result["predictor"].tolist() == list(FRAME)
    assert_same(result := cl.scan(X=DATA[["age"]], y=DATA["y"], predictors=CALLS, names=range(20)))
    assert result["predictor"].tolist() == list(map(str, range(20)))


@pytest.mark.parametrize("name", ["plain.parquet", "ids.parquet", "index.parquet", "ids.csv"])
def test_files_of_columns(tmp_path, name):
    frame = FRAME.astype({"rs0": "Int8", "rs1": "Int64", "rs2": "float32"})
    if name != "plain.parquet":
        frame = frame.assign(iid=DATA["IID"]).iloc[ORDER]
    frame = frame.set_index("iid") if name == "index.parquet" else frame
    frame.to_csv(tmp_path / name, index=False) if name == "ids.csv" else frame.to_parquet(tmp_path / name)
    result = cl.scan("y ~ age", DATA, predictors=tmp_path / name)
    assert_same(result)
    assert result["predictor"].tolist() == list(FRAME)


def test_plink_samples_are_matched_by_id_and_the_allele_is_named(tmp_path):
    kept = ORDER[:180]
    calls, ids = np.vstack([CALLS[kept], CALLS[:5]]), [*DATA["IID"][kept], *"abcde"]
    bed = write_bed(tmp_path / "study.bed", calls, ids)
    result = cl.scan("y ~ age", DATA, predictors=bed)
    assert_same(result, rows := np.isin(np.arange(ROWS), kept))
    assert result.iloc[19, :5].tolist() == ["rs19", "2", 20000, "T", "G"]
    assert result["frequency"].tolist() == pytest.approx(np.nanmean(CALLS[rows], axis=0) / 2)
    assert "180 samples by IID, of 203 in the data and 185 in" in result.attrs["notes"][0]
    numbered = DATA.drop(columns="IID").assign(person=np.arange(ROWS))
    assert_same(cl.scan("y ~ age", numbered, predictors=str(tmp_path / "study"), id="person"), rows)
    assert_same(cl.scan(X=DATA[["age"]], y=DATA["y"], predictors=bed, id=DATA["IID"].to_numpy()), rows)


def test_family_ids_tell_samples_apart(tmp_path):
    data = DATA.assign(IID=np.arange(ROWS) % 2, **{"#FID": np.arange(ROWS) // 2})
    bed = write_bed(tmp_path / "g.bed", CALLS[ORDER], data["IID"][ORDER], data["#FID"][ORDER])
    assert_same(cl.scan("y ~ age", data, predictors=bed))
    with pytest.raises(cl.InputError, match="occurs 102 times"):
        cl.scan("y ~ age", data.drop(columns="#FID"), predictors=bed)


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".bed", lambda content: content[:-1], "cut short"),
        (".bed", lambda content: b"track name" + content[10:], "not a variant-major PLINK 1 file"),
        (".bim", lambda content: content.replace(b" 2000 ", b" 2e3 "), "Line 2 .* position '2e3'"),
        (".fam", lambda content: content.replace(b"\t-9", b"", 1), "Line 1 .* 5 fields"),
        (".fam", lambda content: content.replace(b"\t0", b"\tP0"), "No sample matches by 'IID'"),
    ],
)
def test_damaged_plink_files(tmp_path, suffix, damage, message):
    path = write_bed(tmp_path / "g.bed", CALLS, DATA["IID"]).with_suffix(suffix)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(cl.InputError, match=message):
        cl.scan("y ~ age", DATA, predictors=tmp_path / "g.bed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either predictors"),
        ({"predictors": CALLS.T}, "20 rows in the predictors but 203"),
        ({"predictors": FRAME.iloc[ORDER]}, "index of the predictors differs"),
        ({"predictors": {"a": CALLS[:, 0], "b": [1]}}, "They must match"),
        ({"predictors": CALLS, "id": "IID"}, "no column 'IID' in the predictors"),
        ({"predictors": CALLS, "names": ["a"]}, "each of the 20 columns"),
        ({"predictors": CALLS[:, :0]}, "no predictors"),
        ({"predictors": ["agee"]}, "Did you mean 'age'"),
        ({"predictors": ["site"]}, "must be numbers"),
        ({"predictors": "absent.bed"}, "no file"),
        ({"predictors": "calls.vcf.gz"}, "make-bed"),
        ({"predictors": 3}, "must be a matrix"),
        ({"predictors": CALLS, "n_jobs": 0}, "n_jobs"),
        ({"predictors": CALLS, "limits": True, "alpha": 95}, "alpha"),
        ({"outcomes": CALLS > 0}, "no outcome of its own"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.scan("y ~ age", DATA, **options)


def test_memory_does_not_grow_with_the_columns(tmp_path):
    data, modes = cohort(3000, 4, level=0).assign(IID=range(3000)), []
    calls = np.random.default_rng(5).integers(0, 3, (3000, 320))
    for count in (16, 32, 320):
        bed = write_bed(tmp_path / f"{count}.bed", calls[:, :count], data["IID"])
        tracemalloc.start()
        cl.scan("y ~ age", data, predictors=bed)
        modes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert modes[2] - modes[1] < calls.size  # less than a byte for each genotype
