"""The manual's pages, and the code that they print. A page is named by its path in the repository."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATTERNS = (
    "*.md",
    "plugins/*.md",
    "plugins/*/*.md",
    *(f"{name}/**/*.md" for name in ("docs", "protocol", "examples", "baselines")),
)
PAGES = sorted(page.relative_to(ROOT).as_posix() for pattern in PATTERNS for page in ROOT.glob(pattern))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page, *numbers):
    """Return the words of each command in the page's shell blocks with these indices, or in all of them."""
    found = blocks(page, "sh")
    lines = "".join([found[number] for number in numbers] or found).splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]
