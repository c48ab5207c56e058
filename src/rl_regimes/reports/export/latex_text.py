"""Escapes any text as ASCII that LaTeX prints as that text, whatever the engine and the font encoding."""

import re
import unicodedata

from rl_regimes.utils.text import printable

_GREEK_LETTERS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau upsilon "
    "varphi chi psi omega"
)
_GREEK = {
    chr(code): name
    for code, name in enumerate(_GREEK_LETTERS.split(), start=ord("\N{GREEK SMALL LETTER ALPHA}"))
    if name != "-"
}
# The other capitals look like Latin ones, and LaTeX has no names for them.
_GREEK |= {letter.upper(): _GREEK[letter].removeprefix("var").title() for letter in "\u03b3δθλξπ\u03c3\u03c5φψω"}
_MATHS = _GREEK | {
    "ϵ": "epsilon",
    "ϕ": "phi",
    "\N{MICRO SIGN}": "mu",
    "\N{MULTIPLICATION SIGN}": "times",
    "±": "pm",
    "·": "cdot",
    "≤": "leq",
    "≥": "geq",
    "→": "rightarrow",
    "↓": "downarrow",
    "∞": "infty",
    "†": "dagger",
}
_COMMANDS = {
    "\\": "textbackslash",
    "^": "textasciicircum",
    "~": "textasciitilde",
    "`": "textasciigrave",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "\N{EN DASH}": "textendash",
    "\N{EM DASH}": "textemdash",
    "\N{LEFT SINGLE QUOTATION MARK}": "textquoteleft",
    "\N{RIGHT SINGLE QUOTATION MARK}": "textquoteright",
    "“": "textquotedblleft",
    "”": "textquotedblright",
    "²": "texttwosuperior",
    "³": "textthreesuperior",
    "ß": "ss",
    "æ": "ae",
    "ø": "o",
    "Ø": "O",
    "ł": "l",
    "Ł": "L",
    "\N{LATIN SMALL LETTER DOTLESS I}": "i",
}
_SPELLINGS = {
    **{char: rf"\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # Unbraced, the \\ of the row above would take them as arguments.
    **{char: rf"\{name}{{}}" for char, name in _COMMANDS.items()},
    **{char: rf"\ensuremath{{\{name}}}" for char, name in _MATHS.items()},
    '"': r"\texttt{\char34}",  # The default encoding has a straight quote only in its typewriter font.
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def latex_text(text: str) -> str:
    spelt = "".join(map(_spelling, printable(unicodedata.normalize("NFC", text))))
    return re.sub(r"([-,'])(?=\1)", r"\1\\/", spelt)  # Doubled, these would join into a dash or a quote.


def _spelling(char: str) -> str:
    if char.isascii() or char in _SPELLINGS:
        return _SPELLINGS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return rf"\{_ACCENTS[marks]}{{{letter}}}"
    # pdfLaTeX stops at a character that it does not know, and the other engines drop one that their font lacks.
    return f"{{[}}U+{ord(char):04X}{{]}}"
