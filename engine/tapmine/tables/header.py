"""Find a table's header among its first rows, and a column among its names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from tapmine.errors import InputError

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 10_000
_SPACING = re.compile(r"[\s_\-\ufeff]+")


def fold_name(name: str) -> str:
    """Drop what people vary in a header: letter case, spacing, and how an accent is stored."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Return the header's index among `rows`, and how many wanted names it holds."""
    folded = set(map(fold_name, wanted))
    hits = [len(folded & set(map(fold_name, row))) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # A title fills a cell or two; a header fills about as many as the rows below it.
    usual = Counter(filter(None, reversed(filled))).most_common(1)
    wide = [i for i, cells in enumerate(filled) if usual and cells >= usual[0][0] * 0.7]
    index = hits.index(max(hits)) if any(hits) else next(iter(wide), 0)
    return index, max(hits, default=0)


def looks_like_data(names: Collection[str]) -> bool:
    """Tell whether a header is really the first row, which may hold a card id."""
    return any(sum(map(str.isdigit, name)) > max(4, len(name) / 4) for name in names)


def name_columns(cells: Sequence[str], header: bool | tuple[str, ...], where: str) -> list[str]:
    """Name each column, and never two alike: a repeat ends in its number, as in `time (3)`."""
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{where}: over {MAX_COLUMNS:,} columns. Export fewer.")
    given = cells if header is True else header or ()
    names: dict[str, None] = {}
    for index in range(len(cells)):
        name = (given[index].strip() if index < len(given) else "") or f"column_{index + 1}"
        while name in names:
            name = f"{name} ({index + 1})"
        names[name] = None
    return list(names)


def find_column(name: str, names: Collection[str], where: str) -> str | None:
    """Return the column called `name`, whatever its letter case and spacing."""
    unnumbered = {found: found.removesuffix(f" ({i + 1})") for i, found in enumerate(names)}
    exact = [found for found, bare in unnumbered.items() if name in (found, bare)]
    alike = [found for found, bare in unnumbered.items() if fold_name(bare) == fold_name(name)]
    matches = exact or alike
    if len(matches) > 1:
        raise InputError(f"{where}: two columns are called {name!r}. Rename one of them.")
    return next(iter(matches), None)
