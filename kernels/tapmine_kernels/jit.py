"""How kernels are compiled, and the names of their array types."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Uint8s = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Uint32s = NDArray[np.uint32]
Int64s = NDArray[np.int64]
Uint64s = NDArray[np.uint64]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]
Structs = NDArray[Any]

# Numba makes a float of an unsigned integer joined with a signed one, unless it is widened first.
wide = cast(Callable[[Any], int], np.int64)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, as Polars gives, so that a kernel compiles for one type only."""
    view = array.view()
    view.flags.writeable = False
    return view


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, less its loading of the whole compiler: a quarter second of each run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _compiler[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Kernels are serial and release the GIL; callers spread them over a pool of threads."""

    def compile_lazily(function: F) -> F:
        compiled = njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # If no folder is writable, each process compiles afresh.
            compiled._cache = _QuickCache(function)
        return cast(F, compiled)

    return compile_lazily


kernel = _compiler()
# For a small callee. Keep it in its caller's file: the cache misses edits to any other.
inlined = _compiler(forceinline=True)
# For loops that must vectorise. Never where NaN or infinity has a meaning.
fast_kernel = _compiler(fastmath=True)
