"""Text and tables as LaTeX. Whatever a user has typed is printed as it is, and never run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pylatexenc.latexencode import UnicodeToLatexEncoder

_ENCODER = UnicodeToLatexEncoder(unknown_char_warning=False)
# Latin and Greek letters, punctuation and mathematics. Other scripts need the author's own fonts.
_ENCODED = re.compile("[\x20-\u03ff\u2000-\u22ff]+")
_LIGATURE = re.compile(r"([-`',!?])(?=[-`',])")


def escaped(text: str) -> str:
    """Returns LaTeX that prints the text, on one line."""
    printable = "".join(one if one.isprintable() else " " for one in text)
    pieces = _LIGATURE.sub("\\1\0", printable).split("\0")
    return "{}".join(
        _ENCODED.sub(lambda found: _ENCODER.unicode_to_latex(found[0]), one) for one in pieces
    )


class Table(NamedTuple):
    """A table of plain text, whose first row is its heading."""

    name: str  # Of its file, and in its label.
    caption: str
    rows: Sequence[Sequence[str]]
    columns: str  # A letter for each: "l" or "r" for one line, and "L" or "R" for text that wraps.
    is_long: bool = False  # It may take several pages, and so is no float.


def _cell(text: str) -> str:
    """The braces keep a leading `[` or `*` from being read as part of the line before."""
    return "{" + re.sub(r"(?<![\w}-])-(?=\d)", "$-$", escaped(text)) + "}"


def table(one: Table) -> str:
    """Returns a table as wide as the text. Its first line names the packages that it needs."""
    wraps = {"L": r">{\raggedright\arraybackslash}X", "R": r">{\raggedleft\arraybackslash}X"}
    heading, *body = (" & ".join(map(_cell, row)) + r" \\" for row in one.rows)
    if one.is_long:
        lines = [
            r"% Needs \usepackage[T1]{fontenc}, \usepackage{booktabs,longtable} and one column.",
            r"\begin{longtable}{p{0.42\linewidth}p{0.5\linewidth}}",
            rf"\caption{{{escaped(one.caption)}}}\label{{tab:{one.name}}} \\",
            *(r"\toprule", heading, r"\midrule", r"\endfirsthead", *body, r"\bottomrule"),
            r"\end{longtable}",
        ]
        return "\n".join(lines) + "\n"
    lines = [
        r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,tabularx}.",
        r"\begin{table*}[tbp]",
        r"\centering\small",
        rf"\caption{{{escaped(one.caption)}}}",
        rf"\label{{tab:{one.name}}}",
        rf"\begin{{tabularx}}{{\linewidth}}{{{''.join(wraps.get(c, c) for c in one.columns)}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabularx}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def document(title: str, tables: Sequence[str], figures: Sequence[str]) -> str:
    """Returns a document with the methods, tables and figures. The last table is its appendix."""
    lines = [
        r"% Shows all of this folder. Run pdflatex, bibtex, and pdflatex twice more on it.",
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage{lmodern,booktabs,tabularx,longtable,graphicx}",
        r"\usepackage[margin=1in]{geometry}",
        r"\begin{document}",
        rf"\section*{{{escaped(title)}}}",
        r"\suppressfloats[t]",
        r"\input{methods}",
        *(rf"\input{{{name}}}" for name in tables[:-1]),
        *(
            rf"\par\bigskip\noindent\parbox{{\linewidth}}{{\centering\includegraphics{{{name}.pdf}}"
            rf"\par\texttt{{{escaped(name)}.pdf}}}}"
            for name in figures
        ),
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
        r"\clearpage",
        rf"\input{{{tables[-1]}}}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
