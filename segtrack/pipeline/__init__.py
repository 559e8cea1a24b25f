"""Frames flowing through stages: the `Frame`, `run`, the built-in stages and pipeline files.

A stage is any callable from an iterator of frames to an iterator of frames.
"""
