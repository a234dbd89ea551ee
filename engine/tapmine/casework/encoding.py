"""Columns of any kind as numbers that a map can compare, with NaN for gaps."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from tapmine.casework.quantities import QUANTITIES, read_span
from tapmine.casework.synonyms import Synonyms, find_phrases, mended, plain
from tapmine.tables.numbers import is_empty
from tapmine_kernels.jit import Bools, Float32s, Float64s, Int64s

MAX_CATEGORIES = 60
MAX_CELL_CHARACTERS = 80
MAX_SPELLINGS = 20_000
# Values further out are drawn in, so that one wild cell cannot flatten its column.
FARTHEST_DEVIATIONS = 4.0
USUAL_ERROR_DEVIATIONS = 0.35


@dataclass(frozen=True)
class Figures:
    name: str
    values: Float64s
    errors: Float64s  # How far each value is likely to be from the truth.
    unread: int  # Cells that hold something, but are taken as gaps.
    width = 1

    @property
    def is_known(self) -> Bools:
        return ~np.isnan(self.values)

    def take(self, rows: Int64s) -> Figures:
        return replace(self, values=self.values[rows], errors=self.errors[rows])

    def encoded(self) -> Float32s:
        if not self.is_known.any():
            return self.values.astype(np.float32)[:, None]
        values = _drawn_in(self.values)
        known = np.sort(values[self.is_known])  # No sum may depend on the rows' order.
        standard: Float64s = (values - known.mean()) / (known.std() or 1)
        return standard.astype(np.float32)[:, None]

    def readings(self) -> pl.Series:
        return pl.Series(self.name, self.values, nan_to_null=True)

    def summary(self, rows: Int64s) -> str | None:
        known = self.values[rows][~np.isnan(self.values[rows])]
        return f"{np.median(known):.5g}" if len(known) else None


@dataclass(frozen=True)
class Categories:
    name: str
    labels: list[str]
    shares: Float32s  # [spellings, labels]: what each spelling means; all NaN for a gap.
    spellings: Int64s  # Of each row.
    unread: int

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def is_known(self) -> Bools:
        return np.asarray((self.shares > 0).any(axis=1))[self.spellings]

    def take(self, rows: Int64s) -> Categories:
        return replace(self, spellings=self.spellings[rows])

    def encoded(self) -> Float32s:
        """Any two categories are equally far apart: as far as two random figures are."""
        return self.shares[self.spellings]

    def readings(self) -> pl.Series:
        meant = (" or ".join(compress(self.labels, shares > 0)) or None for shares in self.shares)
        return pl.Series(self.name, list(meant), pl.String).gather(self.spellings)

    def summary(self, rows: Int64s) -> str | None:
        votes = np.nansum(self.shares[self.spellings[rows]], axis=0)
        return self.labels[votes.argmax()] if votes.any() else None


Column = Figures | Categories


def _drawn_in(values: Float64s) -> Float64s:
    """Return values from -1 to 1. Only the outer 2% at each end can be cut short."""
    shares = [0.02, 0.1, 0.5, 0.9, 0.98]
    low, first, centre, last, high = np.nanquantile(values / 2, shares, method="nearest")
    reach = max(FARTHEST_DEVIATIONS * (last - first) / 2.56, centre - low, high - centre) or np.inf
    apart = np.clip(values / 2 - centre, -reach, reach)
    return np.asarray(apart / (np.nanmax(np.abs(apart)) or 1))


def figures(numbers: pl.Series, unread: int = 0) -> Figures:
    values = numbers.cast(pl.Float64).to_numpy()
    first, third = (numbers.quantile(share) or 0.0 for share in (0.1, 0.9))
    error = USUAL_ERROR_DEVIATIONS * ((third - first) / 2.56 or 1)
    return Figures(numbers.name, values, np.broadcast_to(error, len(values)), unread)


def _spellings(cells: pl.Series) -> tuple[list[str], Int64s, Int64s]:
    """Return the distinct cells, the commonest first; their counts; and each row's among them."""
    text = cells.cast(pl.String).fill_null("").str.slice(0, MAX_CELL_CHARACTERS).alias("cell")
    text = text.str.normalize("NFKC")
    counts = text.value_counts().sort("count", "cell", descending=[True, False])
    indexes = text.cast(pl.Enum(counts["cell"])).to_physical().cast(pl.Int64).to_numpy()
    # One last, empty spelling stands for all that are too rare to read.
    kept = counts.head(MAX_SPELLINGS)
    totals = np.append(kept["count"].to_numpy(), int(counts["count"][MAX_SPELLINGS:].sum()))
    return [*kept["cell"], ""], totals.astype(np.int64), indexes.clip(max=len(kept))


def _count_unread(texts: list[str], counts: Int64s, is_read: Bools, words: Synonyms) -> int:
    gaps = {"", *map(plain, words.gaps)}
    is_gap = is_empty(pl.Series(texts)).to_numpy() | [plain(text) in gaps for text in texts]
    return int(counts[~is_read & ~is_gap].sum() + counts[-1])


def quantities(cells: pl.Series, trait: str, synonyms: Synonyms) -> Figures:
    """Read a trait such as age. A range stands for its middle, and is trusted less."""
    texts, counts, indexes = _spellings(cells)
    ranges = {plain(word): span for word, span in synonyms.ranges.get(trait, {}).items()}
    quantity = QUANTITIES[trait]
    gaps = set(map(plain, synonyms.gaps))
    read = (None if plain(text) in gaps else read_span(text, quantity, ranges) for text in texts)
    spans = np.array([span or (np.nan, np.nan) for span in read])
    middles = spans.mean(axis=1)
    errors = np.hypot(quantity.usual_error, np.ptp(spans, axis=1) / np.sqrt(12))
    unread = _count_unread(texts, counts, ~np.isnan(middles), synonyms)
    return Figures(trait, middles[indexes], errors[indexes], unread)


def categories(cells: pl.Series, name: str, synonyms: Synonyms, *, is_prose: bool) -> Categories:
    """Read labels. Where they are a witness's words (`is_prose`), mend misspellings too."""
    texts, counts, indexes = _spellings(cells)
    is_blank = is_empty(pl.Series(texts)).to_list()
    if is_prose:
        is_shared = len(synonyms.traits_of(cells.name)) > 1
        meant = _meanings([*map(plain, texts)], counts, is_blank, synonyms, name, is_shared)
    else:
        folded = (" ".join(text.casefold().split()) for text in texts)
        meant = [() if blank else (text,) for text, blank in zip(folded, is_blank, strict=True)]
    votes: Counter[str] = Counter()
    for values, count in zip(meant, counts, strict=True):
        votes.update(dict.fromkeys(values, count))
    labels = sorted(sorted(votes, key=lambda label: (-votes[label], label))[:MAX_CATEGORIES])
    is_meant = np.array([[label in values for label in labels] for values in meant], np.float32)
    totals = is_meant.sum(axis=1, keepdims=True)
    shares = (is_meant / np.where(totals > 0, totals, np.nan)).astype(np.float32)
    is_other_trait = is_prose and is_shared
    unread = _count_unread(texts, counts, (totals[:, 0] > 0) | is_other_trait, synonyms)
    return Categories(name, labels, shares, indexes, unread)


def _meanings(
    texts: list[str],
    counts: Int64s,
    is_blank: list[bool],
    synonyms: Synonyms,
    trait: str,
    is_shared: bool,
) -> list[tuple[str, ...]]:
    """Return the values that each cell names. Words that the list lacks are their own value."""
    known = synonyms.meanings(trait)
    vocabulary = {word for phrase in known for word in phrase.split()}
    uses: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        uses.update(dict.fromkeys(text.split(), count))
    spelling = {}
    for rank, word in enumerate(sorted(uses, key=lambda word: (-uses[word], word))):
        spelling[word] = mended(word, vocabulary)
        if rank < 10 * MAX_CATEGORIES:  # Rarer words may be misspellings of this one.
            vocabulary.add(spelling[word])
    meant: list[tuple[str, ...]] = []
    for text, blank in zip(texts, is_blank, strict=True):
        words = [spelling[word] for word in text.split()]
        phrases = find_phrases(words, known)
        if phrases or blank or is_shared or not words:
            meant.append(tuple({value for phrase in phrases for value in known[phrase]}))
        else:
            meant.append((" ".join([w for w in words if w not in trait.split("_")] or words),))
    return meant
