"""The commands odds-ratio, scan-tables and exact."""

import json

import pytest

import certlogit as cl
from certlogit._cli.app import run

FILES = {
    "counts.csv": "site,A,B,C,D\nnorth,2,1,1,2\nsouth,1,1,1,2\n",
    "totalled.csv": "site;a;b;c;d\nnorth;2;1;1;2\nsouth;1;1;1;2\nTotal;3;2;2;4\n",
    "long.csv": "site,x,y,n\n1,1,1,2\n1,1,0,1\n1,0,1,1\n1,0,0,2\n2,1,1,1\n2,1,0,1\n2,0,1,1\n2,0,0,2\n",
    "square.csv": "arm,died,lived\ndrug,3,1\nplacebo,1,3\n",
    "margins.csv": "died,lived,all\n0,4,4\n1,3,4\n",
    "bare.csv": "3,1\n1,3\n",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)

    def call(line):
        with pytest.raises(SystemExit) as stop:
            run(line.split())
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return call


@pytest.mark.parametrize(
    "arguments",
    [
        "2 1 1 2 1 1 1 2",
        "2,1,1,2 1,1,1,2",
        "[[[2,1],[1,2]],[[1,1],[1,2]]]",
        "counts.csv",
        "counts.csv --strata site",
        "totalled.csv",
        "long.csv y~x --weights n --strata site",
    ],
)
def test_every_way_of_giving_tables(command, arguments):
    code, text = command(f"odds-ratio {arguments} --format json --certificate c.json")
    assert code == 0, text
    assert json.JSONDecoder().raw_decode(text)[0]["table"][0]["estimate"] == pytest.approx(2.3748535385)
    assert cl.verify("c.json").sha256 == cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]]]).sha256


def test_a_square_table_keeps_its_labels_and_the_options_count(command):
    _, text = command("odds-ratio square.csv --method mid-p --alternative greater --null 2 --certificate c.json")
    assert "The odds of 'died' for arm = drug, divided by those for arm = placebo" in " ".join(text.split())
    assert f"{cl.odds_ratio([[3, 1], [1, 3]]).pvalue('mid-p', 2, 'greater'):.3f}" in text
    assert cl.verify("c.json").claims["interval"].detail == "each finite mid-p limit leaves 0.05 in its tail"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("3 -1 1 3", "cannot be negative"),
        ("-3 1 1 3", "cannot be negative"),
        ("3 1.5 1 3", "whole numbers"),
        ("3 1 1", "four counts"),
        ("3 1", "four counts"),
        ("3 1 x 3", "'x' is not a count"),
        ("1,200 1,300 1,400 1,500", "plain digits"),
        ("5 1.000 7 2.000", "plain digits"),
        ("3 1 1 3 --alhpa 0.1", "no option --alhpa"),
        ("3 1 1 3 --strata site", "goes with a formula"),
        ("long.csv", "add a formula"),
        ("margins.csv", "Leave out the totals"),
        ("bare.csv", "values, not names"),
        ("absent.csv", "Cannot read"),
        ("counts.csv --certificate counts.csv", "Will not write over"),
    ],
)
def test_bad_arguments_get_one_clear_error(command, arguments, words):
    code, text = command(f"odds-ratio {arguments}")
    assert code == 2
    assert words in text


def test_scan_tables_keeps_other_columns(command):
    header, north, _ = command("scan-tables counts.csv --format csv")[1].splitlines()
    assert header == "site,a,b,c,d,estimate,lower,upper,p_value,log_p"
    assert north.startswith("north,2,1,1,2,3.10")


def test_exact(command):
    code, text = command("exact long.csv y~x+site --weights n --terms x --method score --certificate c.json")
    assert code == 0
    assert "2.375" in text
    assert cl.verify("c.json").unchecked == ["p_value"]
