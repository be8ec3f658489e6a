"""LaTeX that pdfLaTeX compiles with only booktabs and graphicx."""

import re
import unicodedata
from itertools import accumulate

from tabulate import DataRow, TableFormat

from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.render.text import INFINITY, MINUS, POWER, aligned, plain

_LATEX_ROWS = TableFormat(None, None, None, None, None, DataRow("", " & ", r" \\"), 0, None)
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_ACCENTS = {"\u0301": "acute", "\u0308": "ddot"}
_SCRIPTS = re.compile("[⁰¹²³⁴-⁾ⁱⁿ]+|[₀-₎ₐ-ₓₕ-ₜ]+")


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.title() if letter.isupper() else name.lower())


def _commands(text: str) -> dict[str, str]:
    """Read a list of signs, each followed by the name of its command."""
    return {entry[0]: "\\" + entry[1:] for entry in text.split()}


# What pdfLaTeX has only in mathematics. It has no command for Greek letters that look like Latin.
_MATHS = (
    {letter: _greek_command(letter) for letter in _GREEK}
    | {g: rf"\mathrm{{{a}}}" for g, a in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX", strict=True)}
    | _commands("ςvarsigma ϑvartheta ϕphi ϖvarpi ϱvarrho ϵepsilon ϐbeta ϰkappa ϒUpsilon ∆Delta")
    | _commands("×times ≥geq ≤leq ⩾geq ⩽leq ≧geq ≦leq ≠neq ≈approx ≃simeq ≅cong ≡equiv ∼sim ~sim")
    | _commands("≪ll ≫gg ∝propto ∓mp ∞infty √surd ∑sum ∏prod ∫int ∂partial ∇nabla ℓell ℏhbar")
    | _commands("∈in ∉notin ∩cap ∪cup ⊂subset ⊃supset ⊆subseteq ⊇supseteq ∅emptyset ∧wedge ∨vee")
    | _commands("∀forall ∃exists ⋅cdot ∙bullet ∘circ ∗ast ∣mid ∥parallel ⊥perp ∠angle")
    | _commands("↔leftrightarrow ↕updownarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow")
    | {
        "ο": "o",
        "−": "-",
        "∕": "/",
        "′": "'",
        "″": r"{}^{\prime\prime}",
        "<": "<",
        ">": ">",
        "|": "|",
    }
)
# What its default font encoding lacks.
_IN_T1 = _commands(
    "«guillemotleft »guillemotright ‹guilsinglleft ›guilsinglright „quotedblbase ‚quotesinglbase "
    "ÐDH ðdh ÞTH þth ĐDJ đdj ŊNG ŋng Ąk{A} ąk{a} Ęk{E} ęk{e} Įk{I} įk{i} Ųk{U} ųk{u}"
)


def _accented_greek() -> dict[str, str]:
    found = {}
    for letter in "ΆΈΉΊΌΎΏΪΫάέήίόύώϊϋΐΰ":
        parts = unicodedata.normalize("NFD", letter)
        found[letter] = _MATHS[parts[0]]
        for accent in parts[1:]:
            found[letter] = rf"\{_ACCENTS[accent]}{{{found[letter]}}}"
    return found


_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}  # after \\ they would be read as its options
    | {sign: f"${command}$" for sign, command in (_MATHS | _accented_greek()).items()}
    | {sign: rf"{{\fontencoding{{T1}}\selectfont{command}}}" for sign, command in _IN_T1.items()}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}"}
    | {"`": r"\textasciigrave{}", '"': r'\texttt{"}'}
    | {"Ŀ": "L·", "ŀ": "l·", "Ħ": r"\rlap{--}H", "ħ": r"$\hbar$"}
    | dict.fromkeys("\u2002\u2003\u2004\u2005\u2007\u2008", " ")
    | dict.fromkeys("\u2006\u2009\u200a\u202f\u205f", r"\,")
    | dict.fromkeys("\u200b\u2060", "")
    | {chr(c): unicodedata.normalize("NFKC", chr(c)) for c in range(0x2150, 0x2180)}  # ⅓, Ⅳ
)


def _script(found: re.Match[str]) -> str:
    """Return raised or lowered characters, as in m⁻² and CO₂."""
    kind = "sub" if "SUBSCRIPT" in unicodedata.name(found[0][0]) else "super"
    return rf"\text{kind}script{{{unicodedata.normalize('NFKC', found[0]).translate(_LATEX)}}}"


def escape(text: str) -> str:
    escaped = _SCRIPTS.sub(_script, unicodedata.normalize("NFC", plain(text)).translate(_LATEX))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # no ligatures


def number(text: str) -> str:
    """Return a cell with true minus signs, powers of ten and infinity."""
    text = POWER.sub(r"$\\times10^{\1\2}$", escape(text))
    text = MINUS.sub("$-$", text)
    text = re.sub(r"(\{\*\})+", lambda stars: rf"\textsuperscript{{{stars[0]}}}", text)
    return INFINITY.sub(r"$\\infty$", text).replace("$$", "")


def table(layout: TableLayout) -> str:
    caption = ". ".join(escape(line).rstrip(".") for line in layout.title)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{caption}.}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(layout.headers) - 1)}}}",
        r"\toprule",
        *_spans(layout),
        *_rows(layout),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip",
        r"\begin{minipage}{\linewidth}\footnotesize",
        *(escape(note) + r"\par" for note in layout.notes),
        r"\end{minipage}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _spans(layout: TableLayout) -> list[str]:
    groups = layout.groups()
    if not groups:
        return []
    names = [rf"\multicolumn{{{size}}}{{c}}{{{escape(name)}}}" for name, size in groups]
    ends = accumulate(size for _, size in groups)
    rules = [
        rf"\cmidrule(lr){{{end - size + 1}-{end}}}"
        for (name, size), end in zip(groups, ends, strict=True)
        if name
    ]
    return [" & ".join(names) + r" \\", " ".join(rules)]


def _rows(layout: TableLayout) -> list[str]:
    def label(row: Row) -> str:
        name = escape(row.label)
        return r"\quad " * row.indent + (rf"\textbf{{{name}}}" if row.bold else name)

    rows = [[label(row), *map(number, layout.cells(row))] for row in layout.rows]
    headers = [escape(header) for header in layout.headers]
    head, *body = aligned([headers, *rows], (), _LATEX_ROWS).split("\n")
    lines = [head, r"\midrule"]
    for row, line in zip(layout.rows, body, strict=True):
        if row.ruled:
            lines.append(r"\midrule")
        lines.append(line)
    return lines
