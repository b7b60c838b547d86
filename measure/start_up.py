"""Times whole short processes beside CPython's, in turns, and takes their peak memory.

    python3 measure/start_up.py KRAIT

Run `measure/get-peers cpython` first. It needs GNU time.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

CPYTHON = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers")) / "cpython/bin/python"
PROGRAMS = ["pass", "import asyncio, json, re, dataclasses, argparse, logging"]
TURNS = 101
# CPython would otherwise compile its library at each start.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def milliseconds(command: list[str]) -> float:
    started = time.perf_counter()
    os.waitpid(os.posix_spawn(command[0], command, ENVIRONMENT), 0)
    return (time.perf_counter() - started) * 1000


def peak_kib(command: list[str]) -> int:
    """A child of this process would count its parent's memory too."""
    timed = subprocess.run(["time", "--format=%M", *command], env=ENVIRONMENT, capture_output=True, check=True)
    return int(timed.stderr)


def main(krait: str) -> None:
    for program in PROGRAMS:
        commands = [[str(python), "-c", program] for python in (krait, CPYTHON)]
        print(f"-c {program!r}, Krait and CPython")
        for unit, measure in ("KiB", peak_kib), ("ms", milliseconds):
            turns = [[measure(command) for command in commands] for _ in range(TURNS)]
            ours, theirs = (statistics.median(samples) for samples in zip(*turns, strict=True))
            print(f"{ours:10.1f} {theirs:10.1f} {unit:4} {ours / theirs:.2f}")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
