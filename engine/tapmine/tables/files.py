"""From paths, folders and globs to files."""

import glob
import io
import lzma
import os
import zlib
from collections.abc import Iterable, Mapping
from compression.zstd import ZstdError
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

lazy from botocore.exceptions import BotoCoreError

from tapmine.errors import InputError

MAX_FILES = 1_000_000
TAIL_BYTES = 1 << 16
FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".psv", ".txt", ".tab", ".dat"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "xlsx"),
}
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip")
# What reading a damaged file raises. A zip member may be packed in any of these ways.
DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError, ZstdError)


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified_ns: int
    storage_options: tuple[tuple[str, str], ...] = ()
    archive: str | None = None  # The zip file that `path` leads into.
    tail_checksum: int = 0  # Tells versions apart where an archive gave them one size and time.

    @property
    def is_remote(self) -> bool:
        return "://" in self.path

    @property
    def compression(self) -> str | None:
        suffix = PurePosixPath(self.path).suffix.lower()
        return suffix if suffix in COMPRESSIONS else None

    @property
    def format(self) -> str | None:
        name = self.path.lower().removesuffix(self.compression or "").removesuffix(".gzip")
        return FORMATS.get(PurePosixPath(name).suffix, "csv" if self.compression else None)

    @property
    def hive_values(self) -> dict[str, str | None]:
        """The columns that folders such as `day=2024-03-01` stand for."""
        pairs = (part.partition("=") for part in Path(self.path).parent.parts if "=" in part)
        return {k: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, _, v in pairs}

    def open(self) -> IO[bytes]:
        if self.is_remote:
            return io.BufferedReader(_bucket(dict(self.storage_options)).open(self.path))
        if self.archive:
            try:
                with ZipFile(self.archive) as archive:
                    return archive.open(self.path[len(self.archive) + 1 :])
            except RuntimeError as error:  # A password, or Windows' Deflate64.
                raise InputError(f"{self.archive}: {error}. Unpack it first.") from None
        return open(self.path, "rb")


def find_files(
    patterns: Iterable[str], setting: str, storage_options: Mapping[str, str] | None = None
) -> list[File]:
    """Return each file once, in order of path. A pattern that matches nothing is an error."""
    files: dict[str, File] = {}
    for pattern in patterns:
        found = _remote(pattern, storage_options or {}) if "://" in pattern else _local(pattern)
        if not found:
            raise InputError(
                f"{setting}: no Parquet, CSV, JSON Lines or xlsx file at {pattern}. "
                "Mend the path; in a job it is relative to the job file."
            )
        files |= {file.path: file for file in found}
        if len(files) > MAX_FILES:
            raise InputError(f"{setting}: over {MAX_FILES:,} files. Join them into larger ones.")
    return [files[path] for path in sorted(files)]


def _local(pattern: str) -> list[File]:
    matches = [pattern]
    if not os.path.exists(pattern):
        for folders in filter(glob.has_magic, map(str, Path(pattern).parents)):
            _check_folders(_matches(folders))
        matches = _matches(pattern)
    files = []
    for match in matches:
        paths = [match]
        if os.path.isdir(match):
            inside = glob.glob("**", root_dir=match, recursive=True)
            inside = [name for name in inside if not _is_marker(name)]
            _check_folders([match, *(os.path.join(match, name) for name in inside)])
            paths = [os.path.join(match, name) for name in inside if _is_table(name)]
        # A link that leads nowhere stays, to be reported.
        for path in (path for path in paths if os.path.isfile(path) or not os.path.exists(path)):
            if (shown := path.encode(errors="replace").decode()) != path:
                raise InputError(f"{shown}: this name is not UTF-8. Rename it.")
            files.append(_local_file(path))
    return files


def _matches(pattern: str) -> list[str]:
    return [path for path in glob.glob(pattern, recursive=True) if not _is_marker(path, pattern)]


def _check_folders(paths: Iterable[str]) -> None:
    """`glob` passes over a folder that it cannot open, and so would lose its rows unseen."""
    for folder in filter(os.path.isdir, paths):
        if not os.access(folder, os.R_OK | os.X_OK, effective_ids=True):
            raise InputError(
                f"{folder}: this folder is closed to you. Make it readable, or move it away."
            )


def _local_file(path: str) -> File:
    try:
        with open(path, "rb", buffering=0) as file:
            stat = os.fstat(file.fileno())
            file.seek(max(0, stat.st_size - TAIL_BYTES))
            checksum = zlib.crc32(file.read(TAIL_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Make it readable, or move it away.") from None
    return File(path, stat.st_size, stat.st_mtime_ns, tail_checksum=checksum)


def _is_marker(path: str, pattern: str = "") -> bool:
    """Tell whether Spark, a Mac or Excel left it beside the data, unless `pattern` names it."""
    markers = (part for part in Path(path).parts if part.startswith(("_", ".", "~$", "lost+found")))
    return any(glob.escape(part) not in Path(pattern).parts for part in markers)


def _is_table(path: str) -> bool:
    return bool(File(path, 0, 0).format) and not Path(path).name.lower().startswith("readme")


def _bucket(options: Mapping[str, str]) -> Any:
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise InputError("Reading s3:// paths needs the extra: install tapmine[s3].") from None
    given = {key.removeprefix("aws_"): value for key, value in options.items()}
    return S3FileSystem(
        key=given.get("access_key_id"),
        secret=given.get("secret_access_key"),
        token=given.get("session_token"),
        endpoint_url=given.get("endpoint_url", given.get("endpoint")),
        client_kwargs={"region_name": given.get("region")},
        use_listings_cache=False,
    )


def _remote(pattern: str, options: Mapping[str, str]) -> list[File]:
    if not pattern.startswith("s3://"):
        raise InputError(f"{pattern}: of addresses, only s3:// is read. Download the file first.")
    bucket = _bucket(options)
    try:
        is_glob = glob.has_magic(pattern)
        found = (bucket.glob if is_glob else bucket.find)(pattern, detail=True)
    except (OSError, ValueError, BotoCoreError) as error:
        raise InputError(
            f"{pattern}: {error}. Check records.storage_options and the AWS_* credentials."
        ) from None
    return [
        File(
            f"s3://{key}",
            info["size"],
            # An object's time has whole seconds only; its tag changes with its content.
            int(info["ETag"].strip('"')[:15], 16),
            tuple(options.items()),
        )
        for key, info in found.items()
        if info["type"] == "file" and _is_table(key) and not _is_marker(key, pattern)
    ]
