"""Reading files, and building designs against the library that does only that."""

import subprocess
import sys
import tempfile
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
from harness import Workload

import certlogit as cl
from certlogit._design.validation import build_design

FORMULA = "died ~ age + dose + arm * sex + score"


def study(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "id": np.char.add("P", np.arange(rows).astype(str)),
        "died": rng.integers(0, 2, rows),
        "age": rng.integers(18, 90, rows),
        "dose": rng.lognormal(size=rows).round(2),
        "arm": rng.choice(["placebo", "low dose", "high dose"], rows),
        "sex": rng.choice(["female", "male"], rows),
        "score": np.where(rng.random(rows) < 0.02, np.nan, rng.normal(size=rows)),
    }
    return pd.DataFrame(columns)


def reading(name, path):
    def sums():
        frame = cl.read(path)
        return [len(frame), *frame[["died", "age", "dose", "score"]].sum()]

    return Workload(f"read, 100,000 rows, {name}", sums)


def designing(data):
    peers = {"formulaic": lambda: formulaic.model_matrix(FORMULA, data, output="numpy").rhs.sum(axis=0)}
    return Workload(
        f"formula to design, {len(data):,} rows", lambda: build_design(FORMULA, data).matrix.sum(axis=0), peers
    )


def starting():
    subprocess.run([sys.executable, "-m", "certlogit", "--help"], check=True, capture_output=True)
    return []


def workloads():
    data = study(1_000_000, 0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.csv")
        data[:100_000].to_csv(path, index=False)
        yield reading("plain CSV", path)
        saved = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
        data[:100_000].replace({"sex": {"female": "féminin"}}).to_csv(path, index=False, lineterminator="\r\n", **saved)
        yield reading("semicolons, Windows-1252", path)
    yield designing(study(200, 1))
    yield designing(data)
    yield Workload("certlogit --help", starting, in_process=False)
