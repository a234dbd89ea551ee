"""Progress and messages on standard error: bars on a terminal, and lines for a scheduler."""

import datetime as dt
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress

Style = Literal["auto", "plain", "json", "quiet"]
# Takes the share of the total just done, and the rows that it held.
Advance = Callable[[float, int], None]
LINE_EVERY_SECONDS = 10


@dataclass(frozen=True)
class Log:
    style: Style = "quiet"

    def say(self, message: str, level: str = "info", **fields: object) -> None:
        if self.style == "json":
            now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
            line = json.dumps({"time": now, "level": level, "message": message, **fields})
        else:
            line = message if level == "info" else f"{level}: {message}"
        if self.style != "quiet":
            print(line, file=sys.stderr, flush=True)

    @contextmanager
    def task(self, name: str, total: float, unit: str = "rows") -> Iterator[Advance]:
        """Show how far long work is, its rate and the time left."""
        started = last_line = time.monotonic()
        done, rows = 0.0, 0
        bar = None
        if self.style == "auto" and sys.stderr.isatty():
            columns = ("{task.description}", BarColumn(), "{task.fields[state]}")
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            bar.add_task(name, total=total, state="")
            bar.start()

        def advance(amount: float, more_rows: int) -> None:
            nonlocal done, rows, last_line
            done, rows, now = done + amount, rows + more_rows, time.monotonic()
            share = min(1.0, done / total) if total else 1.0
            seconds = max(now - started, 1e-3)
            rate, left_s = round(rows / seconds), round(seconds * (1 - share) / max(share, 1e-6))
            state = f"{share:.0%}, {rate:,} {unit}/s, {left_s // 60}:{left_s % 60:02} left"
            if bar:
                bar.update(bar.task_ids[0], completed=done, state=state)
            elif now - last_line >= LINE_EVERY_SECONDS:
                last_line = now
                self.say(f"{name}: {state}", share=share, per_second=rate, seconds_left=left_s)

        try:
            yield advance
        finally:
            if bar:
                bar.stop()
