"""Run tests again in a new process, for settings that Numba reads only at import."""

import os
import subprocess
import sys
from pathlib import Path


def rerun_with(variable, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    environment = os.environ | {variable: "1"}
    folder = Path(__file__).parents[1]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
