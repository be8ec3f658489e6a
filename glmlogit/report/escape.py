"""Keeping the user's text as text in each format, and setting numbers in proper type."""

import html as markup
import re
import unicodedata

# Controls, line separators, marks that reverse the writing direction, and halves of characters.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(
    r"""[\\`\[\]<>|$&#@^]
    | (?<!\ )[*~] | [*~](?!\ )          # between spaces they mean nothing
    | (?<![^\W_])_ | _(?![^\W_])        # nor does an underscore inside a word
    | ^[-+=]""",
    re.VERBOSE,
)
_POWER = re.compile(r"e\+?(-?)0*(\d+)")
_INFINITY = re.compile(r"\+?inf\b")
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


def plain(text: str) -> str:
    """Return the text on one line, with a newline or other control spelt as Python would."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", plain(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # it would start a list


def latex(text: str) -> str:
    escaped = _SCRIPTS.sub(_script, unicodedata.normalize("NFC", plain(text)).translate(_LATEX))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # no ligatures


def html(text: str) -> str:
    return markup.escape(plain(text))


def latex_number(text: str) -> str:
    text = _POWER.sub(r"$\\times10^{\1\2}$", latex(text))
    text = re.sub(r"(?<![^ (])-", "$-$", text)
    return _INFINITY.sub(r"$\\infty$", text).replace("$$", "")


def html_number(text: str) -> str:
    return _POWER.sub(r"×10<sup>\1\2</sup>", _INFINITY.sub("∞", html(text))).replace("-", "−")
