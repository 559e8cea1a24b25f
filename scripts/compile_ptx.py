"""Compile the CUDA kernel to PTX for every profile, which needs the cuda extra but no GPU.

uv run --extra cuda python scripts/compile_ptx.py
"""

import sys

from numba import cuda, float32, int16, int64

from segtrack.core.climb_cuda import build_kernel
from segtrack.core.profiles import KERNELS

SIGNATURE = (float32[::1], int64[::1], float32[::1], float32[::1], float32[::1], int16[::1])

if __name__ == "__main__":
    for name, kernel in KERNELS.items():
        for bands in (1, 3, 32):
            ptx, _ = cuda.compile_ptx(build_kernel(bands, kernel), SIGNATURE, cc=(9, 0))
            doubles = sum(".f64" in line for line in ptx.splitlines())
            print(
                f"{name}, {bands} bands: {len(ptx.splitlines())} lines, {doubles} in double precision"
            )
            if ".entry" not in ptx or doubles:  # most GPUs are many times slower at doubles
                sys.exit("the kernel must compile, and in single precision")
