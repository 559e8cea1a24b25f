"""The command line: a file per verb, and the only package that imports click or prints.

Its modules import NumPy and the library only inside their commands, so `--help` is instant.
"""
