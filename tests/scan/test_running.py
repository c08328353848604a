import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scan.studies import cohort, genotypes, write_bed

import certlogit as cl
from certlogit._cli.app import run
from certlogit._scan import plan, store

DATA = cohort(400, 1, level=-0.5).assign(IID=range(400))
CALLS = genotypes(400, 200, 2, 0.02)[:, 120:]


@pytest.fixture
def bed(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "WIDEST", 16)
    monkeypatch.chdir(tmp_path)
    return write_bed(tmp_path / "g.bed", CALLS, DATA["IID"])


def scan(bed, data=DATA, **options):
    return cl.scan("y ~ age", data, predictors=bed, **options)


def interrupt(bed, owner=store.Store, name="_save", calls=3, **options):
    """By default just after the third block's rows are written, and before the record counts them."""
    original, left = getattr(owner, name), iter(range(calls))

    def failing(*given, **named):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return original(*given, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, failing)
        with pytest.raises(KeyboardInterrupt):
            scan(bed, output="out.csv", **options)


def record(folder):
    return json.loads((folder / "out.csv.resume.json").read_text())


@pytest.mark.parametrize("calls", range(7))
def test_an_interruption_anywhere_loses_and_repeats_nothing(bed, tmp_path, monkeypatch, calls):
    scan(bed, output="whole.csv")
    interrupt(bed, calls=calls)
    appended, append = [], store.Store.append
    monkeypatch.setattr(store.Store, "append", lambda *given: appended.append(append(*given)))
    scan(bed, output="out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert len(appended) == 5 - max(calls - 1, 0)
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.csv", "out.csv.resume.json"]


def test_rows_are_stored_as_they_come_and_a_torn_line_is_cut_off(bed, tmp_path):
    interrupt(bed)
    assert (record(tmp_path)["format"], record(tmp_path)["columns_done"]) == ("certlogit-scan/1", 32)
    assert pd.read_csv("out.csv.partial")["predictor"].tolist() == [f"rs{k}" for k in range(48)]
    with open("out.csv.partial", "a") as file:
        file.write("rs48,5,49")
    pd.testing.assert_frame_equal(scan(bed, output="out.csv"), scan(bed), check_exact=True)


def test_resuming_is_refused_once_anything_has_changed(bed, tmp_path):
    interrupt(bed)
    before = (tmp_path / "out.csv.partial").read_bytes()
    with pytest.raises(cl.InputError, match="covariates or samples have changed"):
        scan(bed, DATA.assign(age=DATA["age"].round(5)), output="out.csv")
    with pytest.raises(cl.InputError, match="the options have changed"):
        scan(bed, output="out.csv", limits=True)
    content = bed.read_bytes()
    bed.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(cl.InputError, match="scanned columns have changed"):
        scan(bed, output="out.csv")
    assert (tmp_path / "out.csv.partial").read_bytes() == before
    bed.write_bytes(content)
    (tmp_path / "out.csv.partial").write_bytes(before.replace(b"rs1,", b"rs7,"))
    with pytest.raises(cl.InputError, match="changed or removed after"):
        scan(bed, output="out.csv")
    for text, message in (("{", "damaged"), ('{"format": "certlogit-scan/2"}', "this release reads")):
        (tmp_path / "out.csv.resume.json").write_text(text)
        with pytest.raises(cl.InputError, match=message):
            scan(bed, output="out.csv")
    assert len(scan(bed, output="out.csv", overwrite=True)) == 80


def test_a_scan_that_stored_nothing_can_be_corrected(bed):
    coded = DATA[["y"]] + 1
    with pytest.raises(cl.InputError, match="event=2"):
        cl.scan("~ age", DATA, outcomes=coded, output="out.csv")
    assert cl.scan("~ age", DATA, outcomes=coded, output="out.csv", event=2)["status"].tolist() == ["ok"]


def test_a_changed_array_is_noticed(bed):
    interrupt(CALLS)
    with pytest.raises(cl.InputError, match="scanned columns have changed"):
        scan(CALLS[:, ::-1], output="out.csv")
    assert len(scan(CALLS.copy(order="F"), output="out.csv")) == 80


def test_a_file_that_changes_under_the_scan_stops_it(bed, monkeypatch):
    monkeypatch.setattr(store.Store, "append", lambda *_: os.utime(bed, (0, 0)))
    with pytest.raises(cl.InputError, match="changed while"):
        scan(bed, output="out.csv")


def test_nothing_is_overwritten(bed, tmp_path, monkeypatch):
    (tmp_path / "out.csv").write_text("precious")
    with pytest.raises(cl.InputError, match="no record of a scan"):
        scan(bed, output="out.csv")
    assert (tmp_path / "out.csv").read_text() == "precious"
    pd.DataFrame(CALLS).add_prefix("g").to_csv("calls.csv", index=False)
    with pytest.raises(cl.InputError, match="over the input"):
        scan("calls.csv", output="calls.csv", overwrite=True)
    if sys.platform != "win32":
        monkeypatch.setattr(store.Store, "append", lambda *_: scan(bed, output="two.csv", overwrite=True))
        with pytest.raises(cl.InputError, match="Another scan"):
            scan(bed, output="two.csv")


@pytest.mark.parametrize("output", ["out.csv", "out.tsv"])
def test_names_stay_text(bed, tmp_path, output):
    names = ["=1+1", "NA", "007", 'a,"b"\tc\nd', "-x", "é"]
    result = scan(CALLS[:, :6], names=names, output=output)
    assert result["predictor"].tolist() == names
    assert store.read_rows(tmp_path / output)["predictor"].tolist() == [
        *("'=1+1", "NA", "007", 'a,"b"\\tc\\nd', "'-x", "é")
    ]


def test_processes_give_the_same_rows(bed):
    interrupt(bed, n_jobs=2)
    pd.testing.assert_frame_equal(scan(bed, output="out.csv", n_jobs=2), scan(bed), rtol=1e-9)
    outcomes = pd.DataFrame(CALLS > 0).add_prefix("d")
    both = (cl.scan("~ age + C(site)", DATA, outcomes=outcomes, n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(*both, rtol=1e-9)


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_a_cluster_survives_the_death_of_a_worker(bed, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(plan, "WIDEST", 2)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        pids, append, killed = client.run(os.getpid), store.Store.append, []

        def append_and_kill(self, rows, columns):
            append(self, rows, columns)
            if self.record["columns_done"] == 20:
                holders = client.sync(lambda: client.scheduler.who_has(keys=None))
                killed.append(next(workers[0] for key, workers in holders.items() if key.startswith("loads")))
                os.kill(pids[killed[0]], signal.SIGKILL)

        monkeypatch.setattr(store.Store, "append", append_and_kill)
        result = scan(bed, output="out.csv", scheduler=cluster.scheduler_address)
        assert killed[0] not in client.nthreads()
        pd.testing.assert_frame_equal(result, scan(bed), rtol=1e-9)
        pd.testing.assert_frame_equal(scan(CALLS[:, :6], scheduler=client), scan(CALLS[:, :6]), rtol=1e-9)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        run(["scan", *arguments])
    return ended.value.code, *capsys.readouterr()


def test_the_command(bed, tmp_path, capsys):
    DATA.join(pd.DataFrame(CALLS[:, :3] > 0).add_prefix("d")).to_csv("data.csv", index=False)
    arguments = ["data.csv", "y ~ age", "--predictors", "g.bed", "--output", "out.csv", "--limits"]
    code, shown, told = command(capsys, *arguments, "--manhattan", "m.png", "--qq", "q.svg")
    wanted = scan(bed, limits=True)
    pd.testing.assert_frame_equal(store.read_rows(tmp_path / "out.csv"), wanted, rtol=1e-6)
    assert (code, shown.splitlines()[1].split()[0]) == (0, wanted["predictor"][wanted["p_value"].idxmin()])
    assert "Matched 400 samples" in told
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "q.svg").read_text(encoding="utf-8")
    assert "An earlier run had done 80 predictors" in command(capsys, *arguments)[2]
    for columns in ("d*", "d0,d1,d2"):
        rows = json.loads(command(capsys, "data.csv", "~ age", "--outcomes", columns, "--format", "json")[1])
        assert [(row["outcome"], row["term"]) for row in rows] == [(f"d{k}", "age") for k in range(3)]
    code, _, told = command(capsys, *arguments[:4], "--output", "data.csv", "--overwrite")
    assert (code, "over the input" in told) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_a_killed_command_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    write_bed(tmp_path / "g.bed", np.tile(CALLS, 80), DATA["IID"])
    arguments = ["data.csv", "y ~ age", "--predictors", "g.bed", "--output", "out.csv"]
    with subprocess.Popen([sys.executable, "-m", "certlogit", "scan", *arguments]) as process:
        while not (os.path.exists("out.csv.resume.json") and record(tmp_path)["columns_done"]):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert "An earlier run had done" in command(capsys, *arguments)[2]
    result = pd.read_csv("out.csv")
    assert result["predictor"].tolist() == [f"rs{k}" for k in range(6400)]
    np.testing.assert_allclose(result["estimate"], np.tile(result["estimate"][:80], 80), atol=1e-6)


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_killed_worker_says_how_to_resume(tmp_path, monkeypatch):
    monkeypatch.setattr("certlogit._scan.plan.WIDEST", 16)
    options = {"predictors": CALLS, "output": tmp_path / "out.csv"}
    with monkeypatch.context() as patch:
        patch.setattr("certlogit._scan.workers._Submitted", lambda piece: Fatal())
        with pytest.raises(cl.InputError, match="run the same scan again to resume"):
            cl.scan("y ~ age", DATA, n_jobs=2, **options)
    assert len(cl.scan("y ~ age", DATA, **options)) == CALLS.shape[1]
