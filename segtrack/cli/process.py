"""Settings for the whole process, which the command may change though the library may not."""

import atexit
import ctypes
import gc
import os
import platform

_TOP_PAD, _MMAP_THRESHOLD = -2, -3  # glibc's names for its options


def tune_process() -> None:
    # The work is spread over our own threads; a pool of BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that live to the end; collecting among them is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each frame's memory goes back to the kernel, and is faulted in again.
        for option, size in ((_TOP_PAD, 2**26), (_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)
