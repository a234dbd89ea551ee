"""Tables as users get them: cards are pseudonyms, and raw ids appear only when asked for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from tapmine.database.results import Results
from tapmine.features.day import Day
from tapmine.features.history import FEATURE_SCHEMA, Block, key_ranges
from tapmine.job.resources import Resources
from tapmine.records.day import RideDay
from tapmine.records.ledger import LEDGER_SCHEMA, SET_ASIDE_SCHEMA, unread_rows, unused_rows
from tapmine.records.sources import Source
from tapmine.store.desk import COLUMNS, Desk
from tapmine.store.pool import thread_pool
from tapmine.store.pseudonyms import Pseudonyms, spell
from tapmine.store.workspace import Catalog
from tapmine.tables.write import write_numbers, write_table

KEY = "card_key"
FEATURE_ROWS = 1 << 17  # At a time. They are wide, and more would only need fresh memory.
# Takes the columns that are wanted.
Batches = Callable[[Collection[str]], Iterator[pl.DataFrame]]


def table_names(catalog: Catalog) -> list[str]:
    of_cards = [] if catalog["scope"] == "places" else ["rides", "features", "verdicts"]
    staged = [name for entry in catalog["stages"].values() for name in entry["public"]]
    return ["ledger", "set_aside", *of_cards, *staged, "audit"]


def _streamed(schema: pl.Schema, batches: Batches) -> pl.LazyFrame:
    """Return a table that is made a batch at a time, and only as far as a query needs it."""

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        names = schema.names() if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        for batch in batches({*names, *tested}):
            batch = batch if limit is None else batch.head(limit)
            yield (batch if predicate is None else batch.filter(predicate)).select(names)
            if limit is not None and (limit := limit - batch.height) <= 0:
                return

    return register_io_source(source, schema=schema)


@dataclass(frozen=True)
class Tables:
    results: Results
    pseudonyms: Pseudonyms
    resources: Resources
    reveals: bool = False

    def get(self, name: str) -> pl.LazyFrame:
        if name == "ledger":
            return pl.LazyFrame(self.results.catalog["ledger"], LEDGER_SCHEMA, orient="row")
        if name in COLUMNS:
            return self._desk_table(name).lazy()
        if name == "set_aside":
            return _streamed(SET_ASIDE_SCHEMA, self._set_aside)
        if name in ("rides", "features"):
            is_rides, _ = name == "rides", self.results.days  # A damaged day shows now.
            empty = pl.DataFrame(schema=self.results.ride_schema if is_rides else FEATURE_SCHEMA)
            return _streamed(self.named(empty).schema, self._rides if is_rides else self._features)
        stored = self.results.table(name)
        assert stored is not None
        has_cards = any(column.endswith(KEY) for column in stored.collect_schema())
        return self.named(stored.collect()).lazy() if has_cards else stored

    def write(self, name: str, path: Path) -> None:
        table = self.get(name)
        if name == "features" and path.suffix.lower() == ".parquet":
            schema, missing = table.collect_schema(), self.results.missing_features
            empty = [c for c in schema if c.removesuffix("_median").removesuffix("_std") in missing]
            halves = [c for c in schema if c.endswith("_median") and "seconds" not in c]
            write_numbers(self._features(schema.names()), schema, path, empty, halves)
        else:
            write_table(table, path)

    def named(self, table: pl.DataFrame, days: Sequence[Day] | None = None) -> pl.DataFrame:
        """Replace `card_key` with `card`, and likewise `other_card_key` and such."""
        columns = []
        for column in table:
            if not column.name.endswith(KEY):
                columns.append(column)
                continue
            name = column.name.removesuffix("_key")
            runs = column.rle().struct.unnest()["value"]
            columns.append(self.pseudonyms.of(runs).gather(column.rle_id()).alias(name))
            if self.reveals:
                columns.append(self.results.card_ids(column, days).alias(f"{name}_id"))
        return pl.DataFrame(columns)

    def _desk_table(self, name: str) -> pl.DataFrame:
        rows = Desk(self.results.workspace).rows(name)
        table = pl.DataFrame(rows, dict.fromkeys(COLUMNS[name], pl.String))
        if self.results.catalog["scope"] == "places":
            return table.drop("card")
        keys = pl.Series(
            [card and self.pseudonyms.key(card) for card in table["card"]], dtype=pl.UInt64
        )
        return table.with_columns(self.results.card_ids(keys)) if self.reveals else table

    def _set_aside(self, _: Collection[str]) -> Iterator[pl.DataFrame]:
        catalog, workspace = self.results.catalog, self.results.workspace
        sources = [Source.from_data(data) for data in catalog["sources"]]
        paths = {source.id: source.full_path(workspace.root) for source in sources}
        for path, name in zip(paths.values(), catalog["source_parts"], strict=True):
            yield from unread_rows(path, self.results.sound_part(name))
        for name in catalog["days"].values():
            yield from unused_rows(RideDay(self.results.sound_part(name)), paths)

    # Stored order follows the raw id by a public hash, so rows go out in order of pseudonym.

    def _rides(self, _: Collection[str]) -> Iterator[pl.DataFrame]:
        for day in self.results.days:
            for rides in day.batches(self.resources.batch_rows // 2):
                yield self.named(self.results.ride_frame(rides), [day]).sort(
                    "card", maintain_order=True
                )

    def _features(self, columns: Collection[str]) -> Iterator[pl.DataFrame]:
        results = self.results

        def frame(keys: tuple[int, int]) -> pl.DataFrame:
            block = Block.between(results.days, *keys)
            enciphered = self.pseudonyms.encipher(block.cards)
            order = np.argsort(enciphered)
            block = block.arranged(order)
            card_of_row = np.repeat(np.arange(len(order), dtype=np.uint32), np.diff(block.offsets))
            cards = [spell(enciphered[order])]
            if self.reveals and "card_id" in columns:
                cards.append(results.card_ids(pl.Series(block.cards)))
            features = block.frame(
                results.catalog["history_days"], results.missing_features, columns
            )
            return pl.DataFrame([*(names.gather(card_of_row) for names in cards), *features])

        with thread_pool(self.resources) as pool:
            ranges = key_ranges(results.days, min(self.resources.batch_rows // 2, FEATURE_ROWS))
            yield from filter(len, pool.map(frame, ranges))
