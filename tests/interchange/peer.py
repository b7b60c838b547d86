"""CPython 3.14, as named by $CPYTHON or installed by `measure/get-peers cpython`."""

import os
import subprocess
from pathlib import Path

PEERS = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers"))
CPYTHON = os.environ.get("CPYTHON", str(PEERS / "cpython/bin/python"))


def run_cpython(source, *arguments, input=b""):
    """Returns what the program writes to standard output."""
    return subprocess.run([CPYTHON, "-c", source, *arguments], input=input, stdout=subprocess.PIPE, check=True).stdout
