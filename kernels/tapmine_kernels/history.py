"""Medians and deviations over a card's recent days. Rows are in order of card, then day."""

import numpy as np

from tapmine_kernels.jit import Float32s, Int32s, Uint64s, inlined, kernel

WEEK = 7
LAGS = WEEK - 1
_FAR = np.float32(1e30)


@kernel
def count_active_days(keys: Uint64s, days: Int32s, window_days: int) -> Int32s:
    """Count each row and the card's rows of the `window_days - 1` days before it."""
    active = np.ones(len(keys), np.int32)
    for lag in range(1, min(window_days, len(keys))):
        later_keys, later_days, later = keys[lag:], days[lag:], active[lag:]
        found = False
        for row in range(len(later)):
            is_near = (keys[row] == later_keys[row]) & (later_days[row] - days[row] < window_days)
            later[row] += is_near
            found |= is_near
        if not found:
            break
    return active


@inlined
def _ordered(a: np.float32, b: np.float32) -> tuple[np.float32, np.float32]:
    return (a if a < b else b), (b if a < b else a)


@kernel
def summarise_week(padded: Float32s, active: Int32s, median: Float32s, std: Float32s) -> None:
    """Summarise the last `active[row]` values, 7 at most, of which `padded[row + 6]` is the latest.

    Days that are missing stand far above and far below in turn, so that the median stays in the
    middle of a fixed network of exchanges, and eight rows go through it at once.
    """
    zero, half = np.float32(0), np.float32(0.5)
    for row in range(len(active)):
        count, latest = active[row], padded[row + LAGS]
        total = squares = zero
        for lag in range(1, WEEK):
            # Measured from the latest value, so that the squares do not cancel.
            step = padded[row + LAGS - lag] - latest
            step = step if lag < count else zero
            total += step
            squares += step * step
        days = np.float32(count)
        std[row] = np.sqrt(max(squares * days - total * total, zero)) / days

        a, b, c, d = latest, padded[row + 5], padded[row + 4], padded[row + 3]
        e, f, g = padded[row + 2], padded[row + 1], padded[row]
        b, c, d = b if count > 1 else -_FAR, c if count > 2 else _FAR, d if count > 3 else -_FAR
        e, f, g = e if count > 4 else _FAR, f if count > 5 else -_FAR, g if count > 6 else _FAR
        (a, g), (c, d), (e, f) = _ordered(a, g), _ordered(c, d), _ordered(e, f)
        (a, c), (b, e), (d, g) = _ordered(a, c), _ordered(b, e), _ordered(d, g)
        (a, b), (c, f), (d, e) = _ordered(a, b), _ordered(c, f), _ordered(d, e)
        (b, c), (e, g) = _ordered(b, c), _ordered(e, g)
        (c, d), (e, f) = _ordered(c, d), _ordered(e, f)
        (b, c), (d, e) = _ordered(b, c), _ordered(d, e)
        median[row] = d if count & 1 else (c + d) * half


@kernel
def summarise_window(padded: Float32s, active: Int32s, median: Float32s, std: Float32s) -> None:
    """The same for windows of any length."""
    window = np.empty(len(active), np.float64)
    for row in range(len(active)):
        count, total, squares = active[row], 0.0, 0.0
        for lag in range(count):
            value, at = padded[row + LAGS - lag], lag
            while at and window[at - 1] > value:
                window[at] = window[at - 1]
                at -= 1
            window[at] = value
            total += value
        for i in range(count):
            squares += (window[i] - total / count) ** 2
        median[row] = (window[(count - 1) // 2] + window[count // 2]) / 2
        std[row] = np.sqrt(squares / count)
