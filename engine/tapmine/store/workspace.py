"""The workspace folder. `catalog.json` names the parts that are the current results."""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from tapmine.errors import InputError
from tapmine.store.digests import digest
from tapmine.store.parts import Part, owner_only

FORMAT = 1
MARKER = "tapmine-workspace"
# The copy is written first, so it is never older than the catalog.
CATALOGS = ("catalog.json", "catalog.copy.json")
Catalog = dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def spill(self) -> Path:
        return self.root / "spill"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def exists(self) -> bool:
        return any((self.root / name).is_file() for name in (MARKER, "catalog.copy.json"))

    def part(self, name: str) -> Part:
        return Part(self.root / "parts" / name)

    def check_ours(self) -> None:
        """Refuse a place that holds anything but a workspace."""
        if self.exists or not self.root.exists():
            return
        if not self.root.is_dir() or set(os.listdir(self.root)) - {"lost+found", ".DS_Store"}:
            raise InputError(
                f"{self.root} holds files that are not a tapmine workspace, and is left as it is. "
                "Set `workspace` to a new or empty folder."
            )

    def create(self) -> None:
        self.check_ours()
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            (self.root / MARKER).touch(mode=0o600)
            self.root.chmod(0o700)
        except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
            raise InputError(
                f"{self.root}: {error.strerror}. Set `workspace` to a folder that you can write."
            ) from None
        for name in ("parts", "runs"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the workspace for one run. The system frees the lock when its holder dies."""
        self.create()
        lock = FileLock(self.root / "lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{self.root}: another run is using this workspace. Wait for it to end."
            ) from None
        try:
            # Under a new key, verdicts and erasures would stand for other cards.
            if not {"secret.key", "desk.sqlite", *CATALOGS} & set(os.listdir(self.root)):
                self.write("secret.key", secrets.token_hex(32))
            self.secret()
            self._clear_scraps()
            self.spill.mkdir(mode=0o700)
            yield
        finally:
            self._clear_scraps()
            lock.release()

    def is_locked(self) -> bool:
        """Tell whether a run holds the workspace. A dead one leaves its spill but no lock."""
        try:
            if self.spill.exists():
                with FileLock(self.root / "lock", mode=0o600, blocking=False):
                    pass
        except Timeout:
            return True
        return False

    def disk_bytes(self) -> int:
        total = 0
        for path in self.root.glob("parts/*/*"):
            with suppress(FileNotFoundError):  # A run may be at work.
                total += path.stat().st_size
        return total

    def _clear_scraps(self) -> None:
        for folder in (self.spill, *self.root.glob("parts/draft-*")):
            shutil.rmtree(folder, ignore_errors=True)
        for draft in self.root.glob(".*.tmp*"):
            draft.unlink(missing_ok=True)

    def secret(self) -> bytes:
        path = self.root / "secret.key"
        try:
            if len(secret := bytes.fromhex(path.read_text())) == 32:
                return secret
        except FileNotFoundError, ValueError:
            pass
        raise InputError(
            f"{path} is missing or damaged. Restore it from a backup: pseudonyms, verdicts and "
            "erasures depend on it. Failing that, set `workspace` to a new folder."
        )

    def write(self, name: str, text: str) -> None:
        """Replace a small file at one stroke, and for good."""
        draft = self.root / f".{secrets.token_hex(8)}.tmp"
        with open(draft, "w", encoding="utf-8", opener=owner_only) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.root / name)

    def catalog(self) -> Catalog:
        """Return the current results' catalog, which is empty before the first run."""
        for name in CATALOGS:
            try:
                catalog: Catalog = json.loads((self.root / name).read_bytes())
                version = catalog["format"]
            except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
                continue
            if version > FORMAT:
                raise InputError(
                    f"{self.root} has format {version}, from a newer tapmine. Upgrade tapmine."
                )
            if catalog.pop("checksum", None) in (None, digest(json.dumps(catalog))):
                return catalog
        return {}

    def publish(self, catalog: Catalog, parts: Collection[str]) -> None:
        """Make `catalog` the current results, then delete every part but `parts`."""
        catalog = {"format": FORMAT, **catalog}
        text = json.dumps(catalog | {"checksum": digest(json.dumps(catalog))})
        for name in reversed(CATALOGS):
            self.write(name, text)
        for name in set(os.listdir(self.root / "parts")) - set(parts):
            self.part(name).delete()
