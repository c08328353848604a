"""What a report says, and what it keeps out."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

import certlogit as cl
from certlogit._cli.app import run

ENDOMETRIAL = Path(__file__).parents[2] / "examples" / "endometrial.csv"
DATA = pd.read_csv(ENDOMETRIAL)
SMALL = {"y": [0, 1, 0, 1, 1, 0, 1, 1], "x": [0, 0, 1, 1, 2, 2, 3, 3], "set": [1, 1, 2, 2, 3, 3, 3, 3]}
TWO_MODES = {"x": [0, 0, 3, 3, 5, 5, 5, 5, 6, 1000], "y": [0] * 3 + [1] * 7}


@pytest.fixture
def page(tmp_path):
    return lambda result, **options: cl.report(result, tmp_path / "r.html", **options).read_text(encoding="utf-8")


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"(?s)<style>.*?</style>", "", page))).split())


def small():
    return cl.firth("y ~ x", SMALL)


RESULTS = {
    "separation": (lambda: cl.separation("HG ~ NV", DATA), ["quasi-complete separation", "Albert A"]),
    "logit": (lambda: cl.logit("HG ~ NV", DATA), ["odds ratio is infinite", "or more", "supremum"]),
    "undetermined": (lambda: cl.logit("y ~ x", SMALL | {"y": [1] * 8}), ["do not determine the odds ratio"]),
    "firth": (lambda: cl.firth("HG ~ NV", DATA), ["Firth D (1993)", "does not exist", "condition number"]),
    "intercept": (lambda: cl.firth("y ~ 1", {"y": [1]}), ["Intercept: odds 3.00"]),
    "two peaks": (lambda: cl.firth("y ~ x", TWO_MODES), ["Other local maxima", "0.86267", "region with gaps"]),
    "flac": (lambda: small().flac(), ["Puhr R, Heinze G"]),
    "spline": (lambda: cl.firth("HG ~ EH + I(EH**2)", DATA), ["Odds ratio against 1.64", "no single odds ratio"]),
    "interaction": (lambda: cl.logit("HG ~ EH * PI", DATA), ["a ratio of odds ratios"]),
    "conditional": (lambda: cl.conditional("y ~ x", SMALL, strata="set"), ["removes 3 intercepts", "which members"]),
    "table": (
        lambda: cl.odds_ratio([[3, 0], [1, 3]], method="blaker"),
        ["median-unbiased", "Blaker H", "allow 0 to 3"],
    ),
    "empty table": (lambda: cl.odds_ratio([[0, 0], [1, 3]]), ["only one outcome"]),
    "tables": (lambda: cl.odds_ratio([[[2, 1], [1, 2]], [[1, 1], [1, 2]]]), ["is an assumption", "Stratum 2"]),
    "exact": (lambda: cl.exact("y ~ x", SMALL, method="score"), ["Mehta CR", "Sum of x over the events"]),
    "coverage": (lambda: cl.coverage(small(), [0, 1], "wald"), ["Wald intervals and tests", "The figures are exact"]),
    "contrast": (lambda: small().contrast({"x": 2}, {"x": 0}), ["Firth D (1993)", "not the numbers derived"]),
    "standardized": (lambda: small().standardized_risks("x", [0, 1]), ["FLAC"]),
    "labelled": (lambda: cl.table(small(), labels={"x": "Dose in mg"}, alpha=0.1), ["Dose in mg", "At 90%"]),
    "pooled": (lambda: cl.pool("y ~ x", [SMALL, SMALL | {"x": range(8)}]), ["Beyea", "Imputation 2"]),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_has_the_six_statements_and_its_hash(kind, page):
    make, phrases = RESULTS[kind]
    result = make()
    text = page(result)
    statements = re.findall(r"(?s)<li><h3>(.*?)</li>", text)
    assert len(statements) == 6
    assert all(re.search(r"<p>.{20}", statement) for statement in statements)
    assert [phrase for phrase in [*phrases, result.sha256] if phrase not in words(text)] == []
    assert not re.search(r"https?:|<script|<link|<img|src=|@import", text)


def test_the_numbers_follow_alpha_and_method(page):
    fit = small()
    lower, upper = np.exp(fit.conf_int(0.2, "wald").loc["x"])
    text = words(page(fit, alpha=0.2, method="wald"))
    assert f"At 80% the data are compatible with {lower:#.3g} to {upper:#.3g}" in text
    assert "80% Wald confidence intervals" in text
    assert "Venzon" not in text


@pytest.mark.parametrize("kind", ["conditional", "table", "exact"])
def test_a_coverage_curve_when_asked_for(kind, page):
    text = page(RESULTS[kind][0](), coverage=True)
    assert 'aria-label="Coverage of' in text
    assert "computed exactly, by enumeration" in text


def test_the_coverage_of_another_analysis_is_refused(page):
    with pytest.raises(cl.InputError, match="another analysis"):
        page(small(), coverage=cl.coverage(cl.logit("y ~ x", SMALL)))


def test_no_row_or_identifier_is_in_it(page):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": [0, 1] * 6, "x": rng.normal(size=12), "e": [0, 1, 1, 0, 0, 1] * 2})
    data = data.assign(pair=[f"patient{k // 2}" for k in range(12)]).set_axis([f"patient{k}" for k in range(12)])
    results = [cl.odds_ratio("y ~ e", data, strata="pair"), cl.conditional("y ~ x", data, strata="pair")]
    for result in [*results, cl.firth("y ~ x", data).risks(data)]:
        text = page(result)
        assert "patient" not in text
        assert not any(f"{value:.5f}"[:-1] in words(text) for value in data["x"])


def test_it_depends_on_nothing_but_the_result(page):
    first = page(cl.odds_ratio([[3, 1], [1, 3]]))
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert page(cl.odds_ratio([[3, 1], [1, 3]])) == first


def test_it_replaces_only_a_web_page(tmp_path):
    shutil.copy(ENDOMETRIAL, data := tmp_path / "data.csv")
    with pytest.raises(cl.InputError, match="Will not write over"):
        cl.report(small(), data)
    assert data.read_bytes() == ENDOMETRIAL.read_bytes()
    with pytest.raises(cl.InputError, match="a DataFrame"):
        cl.report(DATA, tmp_path / "r.html")


def test_the_command_line_writes_the_same_report(page, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        run(["logit", str(ENDOMETRIAL), "HG ~ EH", "--alpha", "0.1", "--report", str(tmp_path / "cli.html")])
    assert (tmp_path / "cli.html").read_text(encoding="utf-8") == page(cl.logit("HG ~ EH", DATA), alpha=0.1)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_notebook_shows_a_table(kind):
    assert re.search(r"(?s)<table.*<td", RESULTS[kind][0]()._repr_html_())


def test_a_notebook_shows_names_as_typed(awkward):
    fit, names = awkward
    shown = fit._repr_html_()
    assert all(f">{escape(name)}<" in shown for name in names)
    assert "<script" not in shown
    assert shown.startswith('<div class="tex2jax_ignore mathjax_ignore"')


# The report allows no script of its own, so a frame of each width holds it and is measured from outside.
HARNESS = """<body><script>
const found = [];
for (const width of [400, 1200]) {
  const frame = Object.assign(document.createElement("iframe"), {width, height: 800, srcdoc: PAGE});
  frame.onload = () => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    const outside = text => {
      const own = text.getBoundingClientRect(), box = text.closest("svg").getBoundingClientRect();
      return own.left < box.left - 2 || own.right > box.right + 2;
    };
    const pixels = text => parseFloat(text.style.fontSize) * text.closest("svg").getScreenCTM().a;
    found.push({
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      injected: all("script, h1 *, th *").length,
      cells: all("th").map(cell => cell.textContent),
      forest: all("#estimates text").map(text => text.textContent).join(""),
      profiles: all("#profiles text").map(text => text.textContent).join(""),
      clipped: all("text").filter(outside).length,
      smallest: Math.min(...all("text").map(pixels)),
    });
    document.title = JSON.stringify(found);
  };
  document.body.append(frame);
}
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser_it_fits_the_screen_and_names_are_as_typed(awkward, page, tmp_path):
    fit, names = awkward
    harness = tmp_path / "harness.html"
    harness.write_text(HARNESS.replace("PAGE", json.dumps(page(fit)).replace("<", "\\u003c")), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(["chromium", *flags, harness.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
    widths = json.loads(html.unescape(re.search(r"<title>(\[.*?)</title>", done.stdout)[1]))
    assert len(widths) == 2
    for seen in widths:
        assert (seen["overflow"], seen["injected"], seen["clipped"]) == (0, 0, 0)
        assert seen["smallest"] > 8
        for place in ("cells", "forest", "profiles"):
            assert [name for name in names if name not in seen[place]] == []
