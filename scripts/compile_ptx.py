"""Compile the CUDA kernel to PTX for every profile, which needs the cuda extra but no GPU.

uv run --extra cuda python scripts/compile_ptx.py
"""

import sys
from types import SimpleNamespace

from numba import cuda, float32, int16, int64
from numba.cuda import dispatcher

from segtrack.core.climb_cuda import build_kernel
from segtrack.core.profiles import KERNELS

H100 = (9, 0)
SIGNATURE = (float32[::1], int64[::1], float32[::1], float32[::1], float32[::1], int16[::1])

if __name__ == "__main__":
    # For the functions that a kernel calls, numba-cuda asks a device which target to compile for.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=H100)
    for name, kernel in KERNELS.items():
        for bands in (1, 3, 32):
            ptx, _ = cuda.compile_ptx(build_kernel(bands, kernel), SIGNATURE, cc=H100)
            doubles = sum(".f64" in line for line in ptx.splitlines())
            print(
                f"{name}, {bands} bands: {len(ptx.splitlines())} lines, "
                f"{doubles} in double precision"
            )
            if ".entry" not in ptx or doubles:  # most GPUs are many times slower at doubles
                sys.exit("the kernel must compile, and in single precision")
