"""Let a stage that works through the days in order go on from where its last run stood."""

from dataclasses import dataclass

from tapmine.database.results import Results
from tapmine.database.stage import Context
from tapmine.features.day import Day
from tapmine.store.digests import code_digest, digest
from tapmine.store.parts import Part


@dataclass(frozen=True)
class Carry:
    days: list[Day]
    done: int  # The first days, whose outcome `previous` holds.
    settled: int  # The first days, whose outcome this run must leave for the next.
    previous: Part | None


def days_so_far(results: Results) -> list[Day]:
    """Leave out any stray day after the data's last."""
    return [day for day in results.days if day.number <= results.catalog["last_day"]]


def carry_on(context: Context, settings: object) -> Carry:
    """The last day is never settled, because the next night's file often adds to it."""
    days, previous = days_so_far(context.results), context.previous

    def seal(count: int) -> str:
        return digest([day.features.name for day in days[:count]], settings, code_digest())

    done = previous.info["settled"] if previous else 0
    if not (previous and done and previous.info["seal"] == seal(done)):
        done, previous = 0, None
    settled = max(done, len(days) - 1)
    context.out.info |= {"settled": settled, "seal": seal(settled), "watched": len(days) - done}
    return Carry(days, done, settled, previous)
