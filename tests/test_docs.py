"""The examples in the manual and in the docstrings are run, and must print what they show."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from public_names import PUBLIC

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
EXAMPLES = {text: name for name, (_, text) in PUBLIC.items() if ">>>" in text}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


@pytest.mark.parametrize("page", pages_with("console"))
def test_shell_examples(page):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = example.replace("\\\n", "").partition("\n")
        run = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        assert run.returncode == 0 or shown.strip(), run.stdout
        assert doctest.OutputChecker().check_output(f"...{shown.strip()}\n...", f"start {run.stdout} end", FLAGS), (
            run.stdout
        )


@pytest.mark.parametrize("name", EXAMPLES.values())
def test_docstring_examples(name):
    """Each starts with nothing imported, as it does for a reader who pastes it."""
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name][1], {}, name, None, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0
