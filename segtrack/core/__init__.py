"""Compiled loops: arrays in, arrays out, and the only package that imports Numba.

Nothing here checks its arguments or its bounds; the layers above do.
"""
