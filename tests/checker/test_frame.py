"""What the checker does with any certificate: reading, refusing, hashing, and running alone."""

import ast
import copy
import hashlib
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import certlogit as cl
from certlogit import checker


@pytest.fixture
def certificate():
    return cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]]]).certificate()


def test_it_imports_only_the_standard_library_and_evaluates_nothing():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
    assert not {node.id for node in nodes if isinstance(node, ast.Name)} & {"eval", "exec", "compile", "__import__"}


def test_a_copy_runs_alone_with_four_exit_codes(tmp_path, certificate):
    script = shutil.copy(checker.__file__, tmp_path / "copy.py")
    false = copy.deepcopy(certificate)
    false["claims"]["estimate"]["value"] = 2.5
    partial = certificate | {"claims": {"estimate": certificate["claims"]["estimate"]}}
    for content, code, words in (
        (json.dumps(certificate), 0, certificate["sha256"]),
        (json.dumps(false), 1, "the estimate is not 2.5"),
        ("{", 2, "Cannot read"),
        (json.dumps(partial), 3, "only partly checked"),
    ):
        (tmp_path / "c.json").write_text(content)
        run = subprocess.run(
            [sys.executable, "-I", "-S", script, "c.json"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == code
        assert words in run.stdout + run.stderr


def test_verify_takes_a_path_or_a_dict(tmp_path, certificate):
    path = tmp_path / "c.json"
    path.write_text(json.dumps(certificate), encoding="utf-8-sig")
    assert cl.verify(path) == cl.verify(str(path)) == cl.verify(certificate)
    assert cl.verify(path).sha256 == certificate["sha256"]
    assert "holds" in str(cl.verify(path))
    with pytest.raises(cl.CertificateError, match=r"absent\.json"):
        cl.verify(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("format", "certlogit-certificate/3", "format"),
        ("kind", "probit", "kind"),
        ("extra", 1, "unknown field"),
        ("claims", {}, "no claim"),
        ("claims.coverage", {"grade": "proved"}, "unknown field"),
        ("claims.estimate.grade", "certain", "one of"),
        ("claims.estimate.value", True, "float"),
        ("claims.estimate.value", float("nan"), "float"),
        ("claims.estimate.value", 10**400, "too large"),
        ("claims.estimate.witness.low", "1e999999999", "3/100"),
        ("claims.estimate.witness.low", "1/0", "3/100"),
        ("claims.estimate.witness.low", "1 + 1", "3/100"),
        ("claims.estimate.witness.low", "9" * 200_000, "digits"),
        ("claims.estimate.witness.places", 10**9, "places"),
        ("problem.tables", [[[1, 2], [3]]], "2 x 2"),
        ("problem.tables", [[[1, 2], [3, -4]]], "count"),
        ("problem.tables", [[[1, 2], [3, 4.5]]], "whole"),
        ("problem.tables", [[[10**15] * 2] * 2], "operations"),
    ],
    ids=lambda value: str(value)[:30] if not isinstance(value, int) else "integer",
)
def test_what_cannot_be_read_is_refused(certificate, path, value, words):
    *parents, last = path.split(".")
    place = certificate
    for name in parents:
        place = place[name]
    place[last] = value
    with pytest.raises(cl.CertificateError, match=words):
        cl.verify(certificate)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"[" * 100_000, b'{"a": 1, "a": 2}', b"9" * 100_000, b"\xff\xfe\x00"], ids=len
)
def test_broken_files_are_unreadable(tmp_path, content):
    (tmp_path / "c.json").write_bytes(content)
    with pytest.raises(cl.CertificateError):
        cl.verify(tmp_path / "c.json")


def test_a_false_claim_does_not_hide_an_unreadable_one(certificate):
    certificate["claims"]["estimate"]["value"] = 9.0
    del certificate["claims"]["p_value"]["null"]
    with pytest.raises(cl.CertificateError, match="lacks 'null'"):
        cl.verify(certificate)


def test_a_wrong_hash_is_false(certificate):
    verdict = cl.verify(certificate | {"sha256": "0" * 64})
    assert not verdict.ok
    assert verdict.sha256 == certificate["sha256"]


def test_unchecked_claims_are_listed_and_cannot_be_promoted():
    certificate = cl.odds_ratio([[7, 2], [3, 9]], method="blaker").certificate()
    verdict = cl.verify(certificate)
    assert verdict.ok
    assert verdict.unchecked == ["interval", "p_value"]
    certificate["claims"]["interval"]["grade"] = "proved"
    assert not cl.verify(certificate).ok


def test_the_digest_follows_its_specification():
    problem = {"b": [[1, -0.0], [0.1]], "a": ["1/3", 2], "c": None}
    content = b'{"a":["1/3",#],"b":[#2,#1],"c":null}\n' + struct.pack("<4d", 2, 1, 0, 0.1)
    assert checker.problem_digest(problem) == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "i8", "u1", bool, object])
@pytest.mark.parametrize("shape", [(), (0,), (6,), (2, 3), (2, 0), (3, 1, 2)])
def test_an_array_hashes_as_its_list(dtype, shape):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype).T
    array = -array if array.dtype.kind == "f" else array
    assert checker.problem_digest({"x": array}) == checker.problem_digest({"x": array.tolist()})


def test_different_problems_hash_differently():
    problems = [[1, 2], [[1], [2]], [[1, 2]], [2, 1], ["1", 2], [True, 2], {"a": 1, "b": 2}, {"a": [1], "b": [2]}]
    assert len(set(map(checker.problem_digest, problems))) == len(problems)
