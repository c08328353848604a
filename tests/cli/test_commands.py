"""The commands for fits, from a file to what they print and write."""

import inspect
import io
import json
import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import certlogit as cl
from certlogit._cli.app import COMMANDS, run

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = ("endometrial.csv", "HG ~ NV + PI + EH")
PROGRAM = [sys.executable, "-m", "certlogit"]


@pytest.fixture
def certlogit(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            run(list(arguments))
        return SimpleNamespace(code=ended.value.code, **capsys.readouterr()._asdict())

    return call


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_from_a_file_to_a_verified_certificate(certlogit):
    fit = certlogit("firth", *MODEL, "--certificate", "fit.json")
    assert (fit.code, fit.err) == (0, "")
    assert "quasi-complete separation by NV, 13 rows" in " ".join(fit.out.split())
    certificate = strict(Path("fit.json").read_text())
    verdict = certlogit("verify", "fit.json")
    assert verdict.code == 0
    assert certificate["sha256"] in fit.out
    assert certificate["sha256"] in verdict.out
    assert strict(certlogit("verify", "fit.json", "--format", "json").out)["ok"] is True
    assert pd.read_csv(io.StringIO(certlogit("verify", "fit.json", "--format", "csv").out)).ok.all()

    Path("false.json").write_text(json.dumps(certificate | {"sha256": "0" * 64}))
    assert certlogit("verify", "false.json").code == 1
    Path("cut.json").write_text(json.dumps(certificate)[:500])
    for name in ("cut.json", "absent.json"):
        unread = certlogit("verify", name)
        assert (unread.code, unread.out, unread.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    ("arguments", "function"),
    [
        (["separation"], lambda *model: cl.separation(*model).tidy()),
        (["logit", "--alpha", "0.1", "--method", "wald"], lambda *model: cl.logit(*model).tidy(0.1, "wald")),
        (["firth", "--flic"], lambda *model: cl.firth(*model).flic().tidy()),
        (["firth", "--flac"], lambda *model: cl.firth(*model).flac().tidy()),
        (
            ["firth", "--weights", "parity", "--offset", "induced"],
            lambda *model: cl.firth(*model, weights="parity", offset="induced").tidy(),
        ),
        (
            ["conditional", "--strata", "stratum", "--firth"],
            lambda *model: cl.conditional(*model, strata="stratum", firth=True).tidy(),
        ),
    ],
)
def test_csv_holds_the_numbers_of_the_function(certlogit, arguments, function):
    printed = certlogit(*arguments, "infert.csv", "case ~ spontaneous", "--format", "csv").out
    expected = function("case ~ spontaneous", pd.read_csv("infert.csv"))
    assert printed == expected.to_csv(index=False, lineterminator="\n")


def test_json_is_strict_where_an_estimate_is_infinite(certlogit):
    answer = strict(certlogit("logit", *MODEL, "--format", "json").out)
    assert (answer["table"][1]["term"], answer["table"][1]["estimate"]) == ("NV", "inf")
    assert "does not exist" in answer["statements"]["existence"][0]


def test_standard_input_as_people_save_it(certlogit):
    text = "Studie, roh\nStatus;Arm der Studie\n1;neu\n1;neu\n1;neu\n2;alt\n2;alt\n9;alt\n"
    options = ["--event", "2", "--reference", "Arm der Studie=neu", "--missing", "status=9", "--format", "json"]
    table = strict(certlogit("firth", "-", "status ~ Arm der Studie", *options, stdin=text).out)["table"]
    assert table[1]["term"] == "Arm der Studie[T.alt]"
    assert [row["estimate"] for row in table] == pytest.approx([-math.log(7), math.log(35)])


def test_a_sheet_of_a_workbook(certlogit):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.read_csv(MODEL[0]).head(30).to_excel(book, sheet_name="pilot")
        pd.read_csv(MODEL[0]).to_excel(book, sheet_name="all", startrow=2)
    assert certlogit("separation", "book.xlsx", MODEL[1], "--sheet", "all") == certlogit("separation", *MODEL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "y ~ x"], "Cannot read absent.csv"),
        ([MODEL[0], "HG ~ NVV"], "Did you mean 'NV'?"),
        ([MODEL[0], "PI ~ NV"], "must have two values"),
        ([*MODEL, "--alpha", "95"], "alpha must lie between 0 and 1"),
        ([*MODEL, "--method", "exact"], "method must be one of"),
        ([*MODEL, "--reference", "NV"], "takes a name and a value"),
        ([*MODEL, "--flic", "--flac"], "Choose one"),
        ([*MODEL, "--certificate", "./endometrial.csv"], "Will not write over the input"),
        ([*MODEL, "--certificate", "sex2.csv"], "only replaces a .json file"),
        ([*MODEL, "--certificate", "out", "--report", "./out"], "Two outputs"),
        (["absent.csv", "y ~ x", "--report", "no/such.html"], "its folder does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(certlogit, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ended = certlogit("firth", *arguments)
    assert (ended.code, ended.out, ended.err.count("\n")) == (2, "", 1)
    assert message in ended.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_text_from_a_file_cannot_drive_the_terminal(certlogit):
    text = "y,g\n1,b\x1b[31mred\n" + "0,A\n1,A\n" * 50
    for options in ([], ["--format", "csv"], ["--format", "json"], ["--reference", "g=zzz"]):
        ended = certlogit("firth", "-", "y ~ g", *options, stdin=text)
        assert "[31mred" in ended.out + ended.err
        assert "\x1b" not in ended.out + ended.err


def test_help_imports_nothing_heavy():
    log = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"], capture_output=True, text=True)
    assert "separation" in log.stdout
    assert not {line.split("|")[-1].strip() for line in log.stderr.splitlines()} & {"numpy", "pandas", "scipy"}


def test_a_closed_pipe_is_quiet_and_loses_no_file(certlogit):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PROGRAM, "separation", *MODEL, "--certificate", "fit.json"]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert cl.verify("fit.json").ok


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_is_quiet():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        [*PROGRAM, "firth", "-", "y ~ x"], **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stdin.write(b"0,1\n" * 100_000)  # more than a pipe holds, so the command is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert [text.strip() for text in process.communicate()] == [b"", b""]
    assert process.returncode == 130


@pytest.mark.parametrize("name", [command.__name__.replace("_", "-") for command in COMMANDS])
def test_each_command_asks_for_its_arguments_and_has_every_reading_option(name, capsys):
    with pytest.raises(SystemExit, match="2"):
        run([name])
    assert "Missing argument" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        run([name, "--help"])
    options = {f"--{option}".replace("_", "-") for option in inspect.signature(cl.read).parameters}
    absent = options - {"--path", "--expect", "--labels"} - set(capsys.readouterr().out.split())
    assert not absent or name == "verify"


@pytest.mark.parametrize("name", ["odds-ratio", "scan-tables"])
def test_a_file_of_counts_says_that_its_totals_are_left_out(name, tmp_path, capsys):
    (path := tmp_path / "counts.csv").write_text("site,a,b,c,d\nA,3,1,1,3\nB,2,4,1,5\nTotal,5,5,2,8\n")
    with pytest.raises(SystemExit, match="0"):
        run([name, str(path), "--format", "csv"])
    assert "holds totals and is left out" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--offset", "--weights"])
def test_a_second_column_does_not_replace_the_first(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(["logit", "-", "y ~ x", option, "a", f"{option}=b"])
    assert f"{option} takes one column, but it is given 2 times" in capsys.readouterr().err
