"""Keep track of which files in a folder are the simulator's, and touch no others."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tapmine.errors import InputError
from tapmine.tables.write import replacing

MANIFEST = ".simulated.json"
SUBFOLDERS = ("records", "truth", "truth/exits")


def _fingerprint(path: Path) -> str:
    """Records are too large to read again, so their length and their end stand for them."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1_000_000))
        return f"{size} {hashlib.sha256(file.read()).hexdigest()}"


def _own_files(folder: Path) -> set[str]:
    """Return the files that an earlier simulation wrote and nobody has changed since."""
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except FileNotFoundError, NotADirectoryError:
        return set()
    except ValueError, KeyError, TypeError:
        raise InputError(f"{folder / MANIFEST}: damaged. Simulate into a new folder.") from None
    present = (path for part in (".", *SUBFOLDERS) for path in (folder / part).glob("*"))
    names = {path.relative_to(folder).as_posix() for path in present if path.is_file()}
    return {n for n in names & set(listed) if listed[n] in (None, _fingerprint(folder / n))}


def _list(folder: Path, files: dict[str, str | None]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"files": files}, indent=1))


@contextmanager
def claiming(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Clear an earlier simulation out of `folder`, for the caller to write the files `names`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a new or empty folder.")
    own = _own_files(folder)
    # Any other file among the records would be read as part of the city.
    records = (f"records/{path.name}" for path in (folder / "records").glob("[!.]*"))
    in_the_way = sorted(n for n in {*names, *records} - own if os.path.lexists(folder / n))
    if in_the_way:
        raise InputError(
            f"{folder}: holds {', '.join(in_the_way[:3])}{', ...' * (len(in_the_way) > 3)}, which "
            "the simulator did not write, or which changed since. Nothing was touched. Move "
            "those files, or name a new folder."
        )
    _list(folder, dict.fromkeys([*sorted(own), *names]))  # So that a killed run can be redone.
    for name in own:
        (folder / name).unlink()
    try:
        yield
    finally:
        _list(folder, {n: _fingerprint(folder / n) for n in names if (folder / n).is_file()})
