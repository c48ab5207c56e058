"""MkDocs hooks that build the manual's site from Markdown that is written to be read in the repository.

Every file keeps its repository path on the site, so relative links need no rewriting. Whatever a page links to joins
the site: Markdown as a page, an image as it is, a source file as a highlighted listing and a folder as an index.
A link to something that does not exist is left for MkDocs to report.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

HOME = "docs/index.md"
API_INDEX = "docs/api.md"
API_HEADING = re.compile(r"^## `([\w.]+)`\n", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)")
IMAGES = {".gif", ".jpg", ".png", ".svg"}
NOT_SEARCHED = "---\nsearch: { exclude: true }\n---\n"


class Listing(File):
    """A source file or a folder, shown as a page."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Replace the files of docs/ with the manual's pages, everything they link to, and the API reference."""
    root = Path(config.config_file_path).parent
    site = Files([file for file in files if file.src_dir != config.docs_dir])
    waiting = [page.relative_to(root).as_posix() for page in Path(config.docs_dir).rglob("*.md")]
    while waiting:
        path = waiting.pop()
        if site.get_file_from_path(path) or path.startswith("..") or not (root / path).exists():
            continue
        file = site_file(root, path, config)
        site.append(file)
        if path.endswith(".md") or (root / path).is_dir():
            targets = RELATIVE_LINK.findall(file.content_string)
            waiting += [posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) for target in targets]
    for module in API_HEADING.findall((root / API_INDEX).read_text(encoding="utf-8")):
        directives = "".join(f"\n::: {identifier}\n" for identifier in public_names(root, module).values())
        site.append(File.generated(config, f"api/{module}.md", content=f"# {module}\n{directives}"))
    return site


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Link each name in the API's index to its generated reference."""
    if page.file.src_uri != API_INDEX:
        return markdown
    linked, *parts = API_HEADING.split(markdown)
    for module, section in zip(parts[::2], parts[1::2], strict=True):
        for name, identifier in public_names(Path(config.config_file_path).parent, module).items():
            section = section.replace(f"`{name}`", f"[`{name}`][{identifier}]")
        linked += f"## `{module}`\n{section}"
    return linked


def site_file(root: Path, path: str, config: MkDocsConfig) -> File:
    """Return the site's version of the file or folder at a repository path."""
    source = root / path
    if source.suffix in {".md", *IMAGES}:
        # The README would otherwise take the front page's address.
        address = {HOME: "index.html", "README.md": "overview.html"}.get(path)
        return File(path, str(root), config.site_dir, use_directory_urls=False, dest_uri=address)
    if source.is_dir():
        body = "".join(f"- [`{name}`]({source.name}/{name})\n" for name in folder_contents(source))
    else:
        body = f"``````{source.suffix.lstrip('.') or 'text'}\n{source.read_text(encoding='utf-8')}\n``````\n"
    listing = Listing(
        path, None, config.site_dir, False, dest_uri=f"source/{path}.html", inclusion=InclusionLevel.NOT_IN_NAV
    )
    listing.content_string = f"{NOT_SEARCHED}# `{path}`\n\n{body}"
    return listing


def folder_contents(folder: Path) -> Iterator[str]:
    return (path.name for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__pycache__")))


def public_names(root: Path, module: str) -> dict[str, str]:
    """Map each function and class in a module's `__all__` to the identifier by which mkdocstrings finds it."""
    path = root / "src" / module.replace(".", "/")
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    statements = ast.parse(source.read_text(encoding="utf-8")).body
    imported_from = {
        alias.name: node.module for node in statements if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    (names,) = (
        ast.literal_eval(node.value)
        for node in statements
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    )
    submodules = {file.stem for file in path.glob("*.py")}
    # A submodule hides a function of the same name, so such a function goes by its defining module.
    # An exported submodule, such as `analyze`, has a page of its own.
    return {
        name: f"{imported_from[name] if name in submodules else module}.{name}"
        for name in names
        if imported_from.get(name) != module
    }
