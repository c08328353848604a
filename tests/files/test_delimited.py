"""Text files as people save them give the clean table, or a message that names the cause."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import certlogit as cl
from certlogit._design.describe import describe_data
from certlogit._design.validation import build_design

EXAMPLES = [Path(__file__).parents[2] / "examples" / f"{name}.csv" for name in ("endometrial", "infert", "sex2")]


def read(content, **options):
    return cl.read(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def refused(message):
    return pytest.raises(cl.CertlogitError, match=re.escape(message))


def below_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def bare(text):
    return "," * text.partition("\n")[0].count(",")


def continental(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "doubled cr": lambda t: t.replace("\n", "\r\r\n"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 5),
    "no last line end": str.rstrip,
    "dos end of file": lambda t: t + "\x1a",
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "utf-16 without bom": lambda t: t.encode("utf-16-be"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "tabs": lambda t: t.replace(",", "\t"),
    "semicolons": lambda t: t.replace(",", ";"),
    "bars": lambda t: t.replace(",", "|"),
    "aligned with spaces": lambda t: re.sub(
        "([^,\n]+),?", lambda cell: f"{chr(34) + cell[1] + chr(34) if ' ' in cell[1] else cell[1]:^18}", t
    ),
    "decimal commas": continental,
    "tabs and decimal commas": lambda t: continental(t).replace(";", "\t"),
    "quoted decimal commas": lambda t: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', t),
    "all quoted": lambda t: re.sub("([^,\n]+)", r'"\1"', t),
    "stray spaces": lambda t: re.sub("([^,\n]+)", r" \1 ", t),
    "no-break spaces": lambda t: re.sub("([^,\n]+)", "\\1\u00a0", t),
    "exponents": lambda t: re.sub(r"\d+\.\d+", lambda cell: f"{float(cell[0]):E}", t),
    "title": lambda t: f"Study of risk, 2024\n\n{t}",
    "padded title": lambda t: f"Study{bare(t)}\n{bare(t)}\n{t}",
    "title over decimal commas": lambda t: f"Studie, erste Welle, roh\n{continental(t)}",
    "export details": lambda t: f"Exported,2024-01-31\nRows,79\nBy,the clinic\n\n{t}",
    "comments": lambda t: f"# raw data\n# do not edit\n{t}",
    "group headings": lambda t: f"Patient,,Outcome{bare(t)[2:]}\n{t}",
    "sep line": lambda t: f"sep=;\n{continental(t)}",
    "empty rows": lambda t: f"\n\n{below_header(t, '')}\n\n",
    "row of spaces": lambda t: below_header(t, "   "),
    "rows of separators": lambda t: below_header(t, bare(t)) + f"{bare(t)}\n" * 3,
    "separator after every row": lambda t: t.replace("\n", ",\n"),
    "separator after data rows": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "separator after the header": lambda t: t.replace("\n", ",\n", 1),
    "separators after one row": lambda t: t.rstrip() + ",,\n",
    "empty first column": lambda t: re.sub("(?m)^(?=.)", ",", t),
    "footnote": lambda t: f"{t}\nSource: the clinic's records\n",
    "code fence": lambda t: f"```csv\n{t}```\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_examples_however_saved(save, tmp_path):
    for path in EXAMPLES:
        clean, content = pd.read_csv(path), save(path.read_text())
        (tmp_path / "saved").write_bytes(content.encode() if isinstance(content, str) else content)
        for found in (cl.read(tmp_path / "saved"), read(content, expect=clean.columns[:2])):
            pd.testing.assert_frame_equal(found, clean, check_dtype=False, check_exact=True)


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("cp1252", "région", ["Île", "côte"]),
        ("cp1252", "Größe", ["a", "b"]),
        ("gbk", "性别", ["男", "女"]),
        ("utf-8", "возраст", ["✅", "6 ℃"]),
        ("utf-16", "年龄", ["é", "治疗"]),
    ],
)
def test_encodings(encoding, name, labels):
    text = f"y,{name}\n" + f"0,{labels[0]}\n1,{labels[1]}\n" * 20
    assert read(text.encode(encoding), expect=["y", name])[name].tolist() == labels * 20


def test_a_guessed_encoding_is_named_and_can_be_given():
    raw = ("y,g\n" + "0,a\n" * 60_000 + "1,région\n").encode("cp1252")
    assert "read as Windows-1252" in describe_data(build_design("y ~ g", read(raw)))[-1]
    assert read("y,g\n0,мужской\n".encode("cp1251"), encoding="cp1251").g[0] == "мужской"
    with refused("cannot be decoded"):
        read(raw, encoding="utf-8")


@pytest.mark.parametrize(
    ("separator", "cells", "options", "values"),
    [
        (",", ["1.234", "2.500"], {}, [1.234, 2.5]),
        (",", ['"1,234.5"', "12"], {}, [1234.5, 12]),
        (",", ['"1,234"', '"1,250,000"'], {}, [1234, 1250000]),
        (",", ['"1,234"', "950"], {"decimal": "."}, [1234, 950]),
        (",", ['"1,234"', "950"], {"decimal": ","}, [1.234, 950]),
        (";", ["1,234", "950"], {}, [1.234, 950]),
        (";", ["1.234", "2.000,5"], {}, [1234, 2000.5]),
        (",", ["0", "? ", "1"], {"missing": {"x": [0, "?"]}}, [np.nan, np.nan, 1]),
        (";", ["1.234", "0.5"], {}, [1.234, 0.5]),
        (";", ["1.234", "950"], {"decimal": ","}, [1234, 950]),
        (";", ["1\u202f234,5", "1,5E-3"], {}, [1234.5, 0.0015]),
        (";", ["1'234.5", "+.5"], {}, [1234.5, 0.5]),
        (",", ["\u22120.5", "\uff11\uff12"], {}, [-0.5, 12]),
        (",", ["NA", ".", "", " NA ", "#N/A", "na", ".a", "1"], {}, [np.nan] * 7 + [1]),
        (",", ["999", "-9.0", "?", "99"], {"missing": [999, -9, "?"]}, [np.nan] * 3 + [99]),
        (",", ["0.1234567890123456789", "0.00000000000000000012345"], {}, [0.1234567890123456789, 1.2345e-19]),
    ],
)
def test_spellings_of_numbers(separator, cells, options, values):
    text = f"y{separator}x\n" + "".join(f"0{separator}{cell}\n" for cell in cells)
    np.testing.assert_array_equal(read(text, **options).x.to_numpy(), np.array(values, float), strict=False)


def test_other_columns_settle_the_mark_and_the_reading_is_named():
    design = build_design("y ~ pay", read("y;dose;pay\n0;0,5;1.234\n1;2;950\n"))
    assert design.matrix[:, 1].tolist() == [1234, 950]
    assert design.source.notes == ("In pay, '1.234' is read as 1234.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;x\n0;950\n1;1.234\n", "'1.234' in data row 2, which can be read two ways"),
        ('y,x\n0,950\n1,"1,234"\n', "'1,234' in data row 2, which can be read two ways"),
        ("y;x\n0;1.234\n1;2,5\n", "'1.234' in data row 1, which can be read two ways"),
        ("y;x\n0;0,5\n1;0.7\n", "one decimal mark throughout"),
        (
            "y,x\n" + "".join(f"0,{at}\n" for at in range(300)) + "1,<5\n",
            "'x' holds numbers, but data row 301 has '<5'",
        ),
        ("y,x\n0,1\n1,0\n0,n/a?\n", "data row 3 has 'n/a?'"),
        ("y,x\n0,1\n1,10²\n0,2\n", "data row 2 has '10²'"),
        ("y,x\n,mg\n0,1\n1,2\n", "data row 1 has 'mg'"),
        ("y,x\n0,1\n1,2\ny,x\n0,3\n", "line 4 repeats the header"),
        ("y,x,x\n0,1,2\n1,2,3\n", "2 columns named 'x'"),
        ("Title\ny,x\n0,1\n1,2,5\n", "line 4 has 3 cells, but the header has 2"),
        ("y,x\n0,1,5\n1,2,5\n", "line 2 has 3 cells"),
        ("y,z,x\n0,1,2\n\n1,2\n0,3,4\n", "line 4 has 2 cells, but the header has 3"),
        ("y,z,x\n0,1,2\n1,2", "cut short"),
        ('y,x,note\n0,1,"a\n1,2,b\n', "a quote opens on line 2"),
        ('y,x,note\n0,1,a\n0,1,"\n1,2,"\n', "a quote opens on line 3"),
        ("0,1\n1,2\n", "line 1 holds values, not names"),
        ("y,x\n", "a header but no rows"),
        ("", "it is empty"),
        (" \n\n", "it is empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "it is not text"),
        (gzip.compress(b"y,x\n0,1\n", mtime=0)[:-6], "damaged or cut short"),  # the bytes are part of the test's ID
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_named(text, message):
    with refused(message):
        build_design("y ~ x", read(text))


def test_a_long_file_is_checked_to_its_end(tmp_path):
    start, path = "y,code,note,x\n" + "0,007,some words,1.5\n" * 30_000, tmp_path / "long.csv"
    path.write_text(f"{start}1,A1,NA ,2\n")
    frame = cl.read(path)
    assert (set(frame.code), frame.note.isna().sum()) == ({"007", "A1"}, 1)
    for last, cells in (("1,7,2", 3), ("1,7,a,2,5", 5)):
        path.write_text(f"{start}{last}\n")
        with refused(f"line 30002 has {cells} cells"):
            cl.read(path)


def test_labels_stay_labels():
    frame = read('y,arm,note\n0,None,"a, b"\n1, drug ,"two\nlines, or so"\n1,NA,\nNA,NA,NA\n')
    assert frame.arm.fillna("missing").tolist() == ["None", "drug", "missing", "missing"]
    assert frame.note[1] == "two\nlines, or so"


def test_long_identifiers_are_not_rounded_when_one_is_missing():
    frame = read("y,x,set\n0,1,900000000000000001\n1,2,900000000000000002\n1,3,\n")
    assert build_design("y ~ x", frame, strata="set").strata.tolist() == [0, 1]


def test_a_row_of_totals_is_left_out_and_named():
    design = build_design("k ~ dose", read("dose,k,n\n1,1,10\n2,4,10\nTotal,5,20\n"), trials="n")
    assert design.totals.tolist() == [10, 10]
    assert design.source.notes == ("The file's last row holds totals and is left out.",)


def test_a_level_named_total_is_data():
    assert len(read("surgery,y,age\npartial,0,50\npartial,1,61\ntotal,1,70\n")) == 3


def test_row_names_of_r():
    assert read('"y" "x"\n"1" 0 2.5\n"2" 1 3\n')[["y", "x"]].to_numpy().tolist() == [[0, 2.5], [1, 3]]


def test_expected_names_find_the_header_and_its_spelling():
    frame = read("Outcome,Exposure\nDIED ,Dose (mg)\n0,1\n1,2\n", expect=["died", "dose (mg)"])
    assert frame.to_dict("list") == {"died": [0, 1], "dose (mg)": [1, 2]}


def test_one_column_and_columns_of_words():
    assert read("arm\nlow dose\nhigh dose\n").arm.tolist() == ["low dose", "high dose"]
    assert len(read("arm,y\nhigh dose,1\nlow dose,\n")) == 2
    assert read("my outcome\n0\n1\n").to_dict("list") == {"my outcome": [0, 1]}
    assert read("y,g\nyes,a\n\nno,b\nno,NA\n").y.tolist() == ["yes", "no", "no"]


def test_paths_that_lead_to_no_table(tmp_path, monkeypatch):
    with refused("No such file"):
        cl.read(tmp_path / "absent.csv")
    with refused(f"Cannot read {tmp_path}"):
        cl.read(tmp_path)
    with refused("no column 'agee' for missing=. Did you mean 'age'?"):
        cl.read(EXAMPLES[1], missing={"agee": 99})
    with refused("not a workbook"):
        cl.read(EXAMPLES[0], sheet="data")
    monkeypatch.setattr("certlogit._files.options.MOST_BYTES", 1000)
    for source in (EXAMPLES[1], io.BytesIO(gzip.compress(b"y\n" + b"0\n" * 1000))):
        with pytest.raises(cl.LimitError, match="larger than the limit"):
            cl.read(source)
