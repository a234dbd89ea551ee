"""What people decided and did: verdicts, erasures and the audit log. No rebuild touches it."""

import datetime as dt
import getpass
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from tapmine.errors import InputError
from tapmine.store.workspace import Workspace

MAX_NOTE_LETTERS = 10_000
SCHEMA = """
CREATE TABLE IF NOT EXISTS audit (time TEXT, who TEXT, action TEXT, card TEXT, detail TEXT);
CREATE TABLE IF NOT EXISTS verdicts
    (time TEXT, who TEXT, card TEXT, verdict TEXT, note TEXT, day TEXT);
CREATE TABLE IF NOT EXISTS forgotten (card TEXT PRIMARY KEY);
PRAGMA secure_delete = ON;
"""
COLUMNS = {
    "audit": ("time", "who", "action", "card", "detail"),
    "verdicts": ("time", "who", "card", "verdict", "note", "day"),
    "forgotten": ("card",),
}


def _now_and_user() -> tuple[str, str]:
    try:
        user = getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        user = f"user {os.getuid()}"
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds"), user


@dataclass(frozen=True)
class Desk:
    """Cards are named by pseudonym throughout."""

    workspace: Workspace

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        path = self.workspace.root / "desk.sqlite"
        if not path.exists():
            path.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
                connection.executescript(SCHEMA)
                yield connection
        except sqlite3.DatabaseError as error:
            raise OSError(f"{path}: {error}. If it is damaged, restore it from a backup.") from None

    def rows(self, table: str) -> list[dict[str, Any]]:
        """Return `audit`, `verdicts` or `forgotten`, oldest row first."""
        names = COLUMNS[table]
        if not (self.workspace.root / "desk.sqlite").exists():
            return []
        with self._transaction() as connection:
            found = connection.execute(f"SELECT * FROM {table} ORDER BY rowid")
            return [dict(zip(names, row, strict=True)) for row in found]

    def log(self, action: str, detail: str = "", card: str | None = None) -> None:
        with self._transaction() as connection:
            _log(connection, action, card, detail)

    def add_verdict(
        self, card: str, verdict: str, note: str, day: dt.date | None, who: str | None = None
    ) -> None:
        """Record a review of the data up to `day`."""
        time, user = _now_and_user()
        row = (time, who or user, card, verdict, note, day and day.isoformat())
        with self._transaction() as connection:
            connection.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", row)
            _log(connection, "verdict", card, f"{verdict}: {note}" if note else verdict)

    def forget(self, card: str, card_id: str | None) -> None:
        """Keep one marker of the card, and the entry that logs its erasure."""
        with self._transaction() as connection:
            connection.execute("DELETE FROM verdicts WHERE card = ?", (card,))
            connection.execute("UPDATE audit SET card = NULL, detail = '' WHERE card = ?", (card,))
            # People name cards in their notes. A short id would also match other words.
            for name in (card, *([card_id] if card_id and len(card_id) > 4 else [])):
                for table, text in (("audit", "detail"), ("verdicts", "note")):
                    erase = f"UPDATE {table} SET {text} = replace({text}, ?, '[erased]')"
                    connection.execute(erase, (name,))
            connection.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (card,))
            _log(connection, "forget", card, "")


def _log(connection: sqlite3.Connection, action: str, card: str | None, detail: str) -> None:
    if len(detail) > MAX_NOTE_LETTERS:
        raise InputError(f"The note or reason is over {MAX_NOTE_LETTERS:,} letters. Shorten it.")
    row = (*_now_and_user(), action, card, detail)
    connection.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?)", row)
