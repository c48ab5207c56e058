"""Writes and unpacks a pack's zip archive, which holds the pack's hashed files in a folder of the pack's name."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from rl_regimes.readers.references.packs import PACK_NAME
from rl_regimes.readers.submissions.contents import hashed_files
from rl_regimes.schemas.files.manifest import MANIFEST_NAME
from rl_regimes.utils.errors import InputError, Problem

MAX_PACK_MEGABYTES = 2_000
"""The limit for the archive, and for all of its files once they are unpacked."""
MAX_PACK_FILES = 100_001
"""The largest number of runs that a study may have, plus its manifest."""
ASK_AGAIN = "ask the pack's authors for the file that `regimes pack` wrote."
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, RuntimeError, UnicodeError)


def write_archive(folder: Path, name: str, file: BinaryIO) -> None:
    """Write the submission in `folder` to `file`. No date is stored, so the same runs give the same archive."""
    files = hashed_files(folder)
    _refuse_too_large(str(folder), [path.stat().st_size for path in files], "split the runs into several packs.")
    with zipfile.ZipFile(file, "w") as archive:
        for path in files:
            member = zipfile.ZipInfo(f"{name}/{path.relative_to(folder).as_posix()}")
            _parts(member.filename, str(folder), "write that path without `..` in the manifest.")
            member.external_attr = 0o644 << 16
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)


def unpack_archive(file: Path, into: Path, where: str) -> Path:
    """Unpack the archive into an empty folder, and return the pack's folder there.

    Names and sizes are checked before anything is written. `zipfile` unpacks no more of a file than its stated size.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _refuse_too_large(where, [member.file_size for member in members], ASK_AGAIN)
            paths = [_parts(member.filename, where, ASK_AGAIN) for member in members]
            name = _pack_name(paths, where)
            for member, parts in zip(members, paths, strict=True):
                (target := into.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
    except _DAMAGE as error:
        cause = f"the download is not a whole zip archive ({error!s:.100})."
        fix = (
            "check that the URL leads to the zip file itself, and not to a web page. "
            f"If it does, the file is damaged, so {ASK_AGAIN}"
        )
        raise InputError(Problem(where, cause, fix)) from None
    except (FileExistsError, NotADirectoryError) as error:
        cause = f"the archive has two entries named {Path(error.filename).name!r}."
        raise InputError(Problem(where, cause, ASK_AGAIN)) from None
    return into / name


def _refuse_too_large(where: str, sizes: Sequence[int], fix: str) -> None:
    if len(sizes) > MAX_PACK_FILES:
        raise InputError(
            Problem(where, f"the pack has {len(sizes):,} files, and the limit is {MAX_PACK_FILES:,}.", fix)
        )
    if (megabytes := sum(sizes) / 2**20) > MAX_PACK_MEGABYTES:
        cause = f"the pack's files come to {megabytes:,.0f} MB, and the limit is {MAX_PACK_MEGABYTES:,} MB."
        raise InputError(Problem(where, cause, fix))


def _parts(name: str, where: str, fix: str) -> tuple[str, ...]:
    path = PurePosixPath(name)
    # On Windows, a backslash separates folders and a colon names a drive.
    if path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name or len(path.parts) < 2:
        raise InputError(Problem(where, f"{name!r:.200} would unpack outside the pack's folder.", fix))
    return path.parts


def _pack_name(paths: Sequence[tuple[str, ...]], where: str) -> str:
    name = paths[0][0] if paths else ""
    if any(parts[0] != name for parts in paths) or (name, MANIFEST_NAME) not in paths:
        raise InputError(Problem(where, f"the archive is not one folder with a {MANIFEST_NAME} in it.", ASK_AGAIN))
    if not PACK_NAME.fullmatch(name):
        raise InputError(
            Problem(where, f"the archive's folder {name!r:.80} is not a valid name for a pack.", ASK_AGAIN)
        )
    return name
