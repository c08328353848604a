"""A table of text as Markdown and LaTeX. Whatever a cell holds stays text."""

import re
from typing import NamedTuple

from certlogit._base.text import printable

LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # these two would be read as options of the line break before them
    "*": "{*}",
    "∞": r"$\infty$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "\N{MINUS SIGN}": "$-$",
    "Δ": r"$\Delta$",
}
# pdfLaTeX stops at a Greek letter, and the names of biomarkers are full of them.
GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau"
GREEK += " upsilon varphi chi psi omega"
LATEX |= {chr(code): "o" if name == "-" else f"$\\{name}$" for code, name in enumerate(GREEK.split(), 0x3B1)}


class Sheet(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    depths: list[int]  # how far each row's first cell is indented
    notes: list[str]


def as_markdown(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|&~$^@]|<(?!\d)", r"\\\g<0>", printable(text))

    def row(cells: list[str], depth: int = 0) -> str:
        return f"| {'&emsp;' * depth}{' | '.join(map(escape, cells))} |"

    rule = "|:--|" + ":-:|" * (len(sheet.headings) - 1)
    return "\n".join(
        [row(sheet.headings), rule, *map(row, sheet.rows, sheet.depths), "", escape(" ".join(sheet.notes)), ""]
    )


def as_latex(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return printable(text).translate(str.maketrans(LATEX))

    def row(cells: list[str], depth: int = 0) -> str:
        return r"\quad " * depth + " & ".join(map(escape, cells)) + r" \\"

    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * (len(sheet.headings) - 1)}}}",
            r"\toprule",
            row(sheet.headings),
            r"\midrule",
            *map(row, sheet.rows, sheet.depths),
            r"\bottomrule",
            r"\end{tabular}}",
            "",
            rf"{{\noindent\footnotesize {escape(' '.join(sheet.notes))}\par}}",
            "",
        ]
    )
