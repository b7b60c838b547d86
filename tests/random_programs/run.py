"""Runs random programs on CPython and on Krait with its JIT off, on and stressed, and reports any difference.

    python3 tests/random_programs/run.py target/release/krait --seconds 3600

The programs follow from the seed. One that differs is kept; run it with -v to see each value that went into its digest.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from generator import Writer

PEERS = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers"))


def outcome(command, path, limit):
    command = [*command, "-S", "-W", "ignore", path]
    try:
        done = subprocess.run(command, capture_output=True, timeout=limit, env=os.environ | {"PYTHONHASHSEED": "1"})
    except subprocess.TimeoutExpired:
        return None
    return done.returncode, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("krait")
    parser.add_argument("--cpython", default=os.environ.get("CPYTHON", PEERS / "cpython/bin/python"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir()), help="where to leave programs")
    options = parser.parse_args()
    deadline, seed, compared, differing = time.monotonic() + options.seconds, options.seed, 0, 0
    while time.monotonic() < deadline:
        path = options.keep / f"random_program_{seed}.py"
        path.write_text(Writer(seed).program())
        seed += 1
        # A program that CPython cannot finish quickly says nothing.
        expected = outcome([options.cpython], path, 3)
        modes = ["off", "on", "stress"] if expected else []
        # Every other program has its freed memory poisoned.
        krait = ["env", *["PYTHONMALLOC=debug"] * (seed % 2), options.krait]
        wrong = [mode for mode in modes if outcome([*krait, "-X", f"jit={mode}"], path, 60) != expected]
        compared, differing = compared + bool(expected), differing + bool(wrong)
        if wrong:
            print(f"{path} differs with the JIT {', '.join(wrong)}", flush=True)
        else:
            path.unlink()
    print(f"{compared} programs compared, up to seed {seed - 1}: {differing} differ")
    return differing > 0 or not compared


if __name__ == "__main__":
    sys.exit(main())
