"""Run tests again in a new process, for settings that Numba reads only at import."""

import os
import subprocess
import sys


def rerun_with(variable, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, env=os.environ | {variable: "1"}, capture_output=True, text=True)
