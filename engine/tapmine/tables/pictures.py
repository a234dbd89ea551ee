"""Draw a picture into a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from tapmine.errors import InputError
from tapmine.tables.write import replacing

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A column may be called "$ paid $".
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.formatter.limits": (-4, 5),
    "legend.frameon": False,
}


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: name a picture that ends in .png, .svg or .pdf.")


@contextmanager
def drawing(path: Path, width_in: float, height_in: float) -> Iterator[Any]:
    """Yield a Matplotlib figure that then replaces `path`."""
    with rc_context(STYLE), catch_warnings(), replacing(path) as draft:
        filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width_in, height_in), layout="constrained")
        yield figure
        figure.savefig(draft, dpi=110)
