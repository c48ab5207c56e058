"""The building blocks of plain text and Markdown. Each escapes its input, so a user's names cannot act as markup."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

from rl_regimes.utils.text import printable

WIDTH = 110


@dataclass(frozen=True)
class Markup:
    """An output format: Markdown, or plain text for a terminal."""

    markdown: bool

    def text(self, text: str) -> str:
        if not self.markdown:
            return printable(text)
        # An underscore inside a word is not emphasis, and names are full of them.
        return re.sub(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))

    def heading(self, text: str, level: int = 2) -> str:
        return f"{'#' * level} {self.text(text)}" if self.markdown else self.text(text)

    def paragraph(self, text: str, first: str = "", rest: str = "") -> str:
        """Return `text` as a paragraph. `first` is the prefix of its first line, and `rest` that of the others."""
        if self.markdown:
            return first + self.text(text)
        return textwrap.fill(
            self.text(text),
            WIDTH,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def bullet(self, text: str, indent: str = "") -> str:
        return self.paragraph(text, f"{indent}- ", f"{indent}  ")

    def command(self, line: str, indent: str) -> str:
        """Return a shell command on one unwrapped line, so that it can be pasted."""
        line = printable(line)
        if not self.markdown:
            return f"{indent}$ {line}"
        fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
        return f"{indent}- {fence} {line} {fence}"

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[str] = ()) -> str:
        """Return a table in which the columns whose headers are in `right` are aligned right."""
        return tabulate(
            [[self.text(cell) for cell in row] for row in rows],
            [self.text(header) for header in headers],
            tablefmt="pipe" if self.markdown else "simple",
            colalign=["right" if header in right else "left" for header in headers],
            disable_numparse=True,
        )


TEXT, MARKDOWN = Markup(markdown=False), Markup(markdown=True)
