"""What the benchmarks of whole processes share."""

import shutil
import subprocess
import sys
import time
from typing import Any

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on the PATH")


def seconds(*words: object, **keywords: Any) -> float:
    """The wall time of a command, which must succeed."""
    began = time.perf_counter()
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **keywords)
    if done.returncode:
        sys.exit(f"{words[0]} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began
