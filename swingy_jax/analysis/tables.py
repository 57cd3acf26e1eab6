"""Numbers and tables as text for a terminal, HTML, Markdown or LaTeX. Names stay text in each."""

import math
import re
from collections.abc import Sequence
from html import escape

from swingy_jax.analysis.statistics import Estimate

Table = list[list[str]]
"""A header, then rows."""

PASS_MARK = 50
"""The course asks for one game with a score over this."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "≥": r"$\geq$"}
_LATEX |= {'"': r"\texttt{\char34}", "−": "$-$"}
_LATEX |= {letter: "\\" + letter for letter in "&%$#_{}"}
_LATEX |= {
    letter: f"$\\{name}$" for letter, name in zip("αγελ", ("alpha", "gamma", "varepsilon", "lambda"), strict=True)
}


class Best(str):
    """A cell that is set in bold."""

    __slots__ = ()


class NearBest(str):
    """A cell that is set in italics."""

    __slots__ = ()


def number(value: float | None) -> str:
    """Three significant figures, without an exponent where people wouldn't write one."""
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:.3g}"


def with_interval(estimate: Estimate) -> str:
    value, low, high = map(number, estimate)
    if math.isinf(estimate.value):
        return f"≥ {low}" if estimate.value > 0 else "diverged"
    if math.isnan(estimate.low):
        return value
    if math.isinf(estimate.high):
        return f"{value} ({low} or more)"
    return f"{value} ({high} or less)" if math.isinf(estimate.low) else f"{value} ({low} to {high})"


def percentages(estimate: Estimate) -> str:
    """Only all is 100%, and only none is 0%."""
    texts = ("over 99%" if 0.99 < x < 1 else "under 1%" if 0 < x < 0.01 else f"{x:.0%}" for x in estimate)
    return "{} ({} to {})".format(*texts)


def plain(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in table
    )


def _marked(cell: str, text: str, best: str, near_best: str) -> str:
    """The cell's escaped `text`, in place of the {} of its mark's template."""
    template = best if isinstance(cell, Best) else near_best if isinstance(cell, NearBest) else "{}"
    return template.replace("{}", text)


def markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return _marked(cell, re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", cell), "**{}**", "*{}*")

    header, *rows = ([text(cell) for cell in row] for row in table)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def latex(table: Table, note: str = "") -> str:
    """A tabular that shrinks, if it must, to the width of a line and the height of a page. `note` is a comment."""

    def text(cell: str, is_figure: bool) -> str:
        escaped = cell.translate(str.maketrans(_LATEX))
        if is_figure:
            escaped = re.sub(r"(?<![\w.])-(?=\d)", "$-$", escaped)
            escaped = re.sub(r"(?<= )(\(.*\))$", r"{\\scriptsize \1}", escaped)
        return _marked(cell, escaped, r"\textbf{{}}", r"\textit{{}}")

    def line(cells: list[str], names: int) -> str:
        return " & ".join(text(cell, is_figure=column >= names) for column, cell in enumerate(cells)) + r" \\"

    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}.",
            *(f"% {line}" for line in note.splitlines()),
            r"\resizebox*{!}{\ifdim\totalheight>0.9\textheight 0.9\textheight\else\totalheight\fi}{%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\begin{tabular}{l" + "r" * (len(table[0]) - 1) + "}",
            r"\toprule",
            line(table[0], names=len(table[0])),
            r"\midrule",
            *(line(row, names=1) for row in table[1:]),
            r"\bottomrule",
            r"\end{tabular}}}",
            "",
        ]
    )


def html(table: Sequence[Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        texts = (_marked(cell, escape(cell), "<b>{}</b>", "<i>{}</i>") for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"

    return "<table>\n" + row(table[0], "th") + "".join(row(cells, "td") for cells in table[1:]) + "</table>"


def as_text(parts: Sequence[Table | str]) -> str:
    return "\n".join(part if isinstance(part, str) else plain(part) for part in parts)


def as_html(parts: Sequence[Table | str]) -> str:
    """Tables and lines of text, for a notebook, whose MathJax would otherwise read a name's $ signs."""
    inside = "\n".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else html(part) for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'
