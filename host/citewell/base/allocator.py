"""Has the C allocator hand large blocks back."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGE = 2**20
"""The size of the index writer's pages."""


def release_large_blocks() -> None:
    """Once glibc has freed a large block, such as a password hash's, it keeps later ones, in every thread's arena.

    The index takes a new thread and such a block for each write, so the process would grow by megabytes a document.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGE)
        mallopt(M_TRIM_THRESHOLD, 2 * LARGE)
