"""The letters and signs that the manual promises compile with pdfLaTeX."""

import shutil
import subprocess

import pytest

import glmlogit as gl
from glmlogit.report.render import latex
from tests.helpers import sample

GREEK = "".join(chr(code) for code in range(0x386, 0x3CF) if chr(code).isalpha()) + "ϑϕϵµ"
WESTERN = "".join(map(chr, range(0xA0, 0x100))) + "œŒšžŸłąęđ„“”‘’–—…€‰"
SIGNS = "≥≤≠≈±×−√∞∆→↔′″‖⅓Ⅳ m⁻² CO₂ e\u0301 1\u202f000"


@pytest.mark.parametrize(
    "text, want",
    [
        ("Αά", r"$\mathrm{A}$$\acute{\alpha}$"),
        ("m⁻² CO₂", r"m\textsuperscript{$-$2} CO\textsubscript{2}"),
        ("þ≠", r"{\fontencoding{T1}\selectfont\th}$\neq$"),
    ],
)
def test_signs_become_commands(text, want):
    assert latex.escape(text) == want


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_of_them_compiles(tmp_path):
    labels = {"y": f"{GREEK} {SIGNS} «þ» ą", "x": GREEK, "age": WESTERN, "k": SIGNS}
    table = gl.glm("y ~ x + age + k", sample()).table(labels=labels).to_latex()
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{table}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-500:]
    assert "Missing character" not in (tmp_path / "t.log").read_text(errors="replace")
