"""Parses numbers as people and spreadsheets write them. An ambiguous number is refused, and never guessed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

_FLAGS = re.IGNORECASE | re.ASCII
_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", _FLAGS)
_DECIMAL = re.compile(r"[-+]?\d+(?P<mark>[.,])\d+(e[-+]?\d+)?", _FLAGS)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<by>[.,' ])\d{3}((?P=by)\d{3})*((?!(?P=by))(?P<mark>[.,])\d+)?", _FLAGS)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", _FLAGS)
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\u00a0\u2009\u202f\u2019", "--   '")
_OTHER_MARK = {".": ",", ",": "."}


def _as_ascii(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_TYPESET)


def looks_numeric(cell: str) -> bool:
    return any(pattern.fullmatch(_as_ascii(cell)) for pattern in (_PLAIN, _DECIMAL, _GROUPED))


@dataclass(frozen=True)
class Notation:
    """The way in which one table writes its numbers. A method's `ValueError` completes the sentence "the cell ..."."""

    mark: str | None = "."
    """The decimal mark, or None if 1.234 could also mean 1234."""
    grouped: bool = False
    """Whether the other mark is known to be the thousands separator."""

    @classmethod
    def of(cls, cells: Iterable[str], stated: Literal["point", "comma"] | None, *, semicolons: bool) -> Self:
        """Infer the notation from the unambiguous cells, such as 12,5 and 1,234.5 but not 1,234."""
        if stated:
            return cls("." if stated == "point" else ",", grouped=True)
        marks, separators = set(), set()
        for cell in map(_as_ascii, set(cells)):
            if _AMBIGUOUS.fullmatch(cell):
                continue
            if found := _DECIMAL.fullmatch(cell):
                marks.add(found["mark"])
            elif found := _GROUPED.fullmatch(cell):
                marks.add(found["mark"] or _OTHER_MARK.get(found["by"], ""))
                separators.add(found["by"])
        if "," in marks:
            # A point may have been pasted in from a program's output, so 1.234 means 1234 only beside a 1.234,5.
            return cls(",", grouped="." in separators and "." not in marks)
        if "." in marks:
            return cls(".", grouped=True)
        return cls(None if semicolons else ".")  # Locales that use semicolons write 1234 as 1.234.

    def number(self, cell: str) -> float:
        text = _as_ascii(cell)
        if not self.grouped and _AMBIGUOUS.fullmatch(text) and not (self.mark and self.mark in text):
            if self.mark == ",":
                raise ValueError("has a point, while other cells have decimal commas")
            raise ValueError(f"may have a thousands separator or a decimal {'comma' if ',' in text else 'point'}")
        mark = self.mark or "."
        found = _GROUPED.fullmatch(text)
        if found and found["by"] != mark and found["mark"] in (mark, None):
            text = text.replace(found["by"], "")
        if _OTHER_MARK[mark] in text and looks_numeric(text):
            theirs = "a point, while other cells have decimal commas"
            raise ValueError(f"has {theirs if mark == ',' else 'a decimal comma, while the table has points'}")
        if _PLAIN.fullmatch(plain := text.replace(mark, ".")):
            return float(plain)
        if text.endswith("%"):
            raise ValueError("is a percentage, which suggests a normalised score")
        raise ValueError("is not a plain number" if text else "is empty")

    def count(self, cell: str) -> int:
        if _AMBIGUOUS.fullmatch(cell) and not (self.grouped and self.mark and self.mark not in cell):
            raise ValueError("may have a thousands separator or a decimal mark")
        number = self.number(cell)
        if number < 0 or not number.is_integer():
            raise ValueError("is not a whole number of 0 or more")
        return int(number)
