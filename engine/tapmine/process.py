"""The interpreter and the allocator."""

import atexit
import ctypes
import gc
import mmap
import os

lazy import psutil

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.
MADV_HUGEPAGE = 14
HUGE_BLOCKS, BLOCK_BYTES = 12, 30 << 20


def tune_process() -> None:
    """Set up a process that runs one command and ends. The Python API leaves its host alone."""
    # Imports make many objects and little garbage, and nothing needs collecting at the exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Our own threads use every core, and idle BLAS threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each batch needs the buffers that the last one freed, and fresh pages are slow to come by.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:3000")  # Polars' allocator.
    if mallopt := getattr(ctypes.pythonapi, "mallopt", None):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_TRIM_THRESHOLD, 2 * HUGE_BLOCKS * BLOCK_BYTES)
        _ask_for_huge_pages()


def _ask_for_huge_pages() -> None:
    """Grow the heap, untouched, and have it faulted in 2 MB at a time: a tenth of a run."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    blocks = [libc.malloc(BLOCK_BYTES) for _ in range(HUGE_BLOCKS)]
    for block in filter(None, blocks):
        page = ctypes.c_void_p(block - block % mmap.PAGESIZE)
        libc.madvise(page, ctypes.c_size_t(BLOCK_BYTES + mmap.PAGESIZE), MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))


def release_memory(budget_bytes: int) -> None:
    """Hand back what one stage freed if room is short: the next may draw on another allocator."""
    is_short = psutil.Process().memory_info().rss > budget_bytes // 4
    if is_short and (malloc_trim := getattr(ctypes.pythonapi, "malloc_trim", None)):
        malloc_trim(0)
