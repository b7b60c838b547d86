"""Times programs that use popular pure-Python packages, beside CPython, and checks that both print the same.

    packages.py target/release/krait [NAME ...] [--runs N]

A time is that of a whole process with its .pyc files in place. Run get-peers first.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import PEERS, ROOT

PROGRAMS = Path(__file__).resolve().parent / "packages"


def run(command: str, program: Path, cache: str) -> tuple[float, bytes]:
    """The seconds that the program takes, and what it prints."""
    env = os.environ | {"PYTHONPATH": str(ROOT / "bench/packages"), "PYTHONPYCACHEPREFIX": cache}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    output = subprocess.check_output([*shlex.split(command), program], env=env)
    return time.perf_counter() - start, output


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("candidate", help="the interpreter's command line")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    programs = {path.stem.removeprefix("with_"): path for path in sorted(PROGRAMS.glob("with_*.py"))}
    ratios, any_differs = [], False
    with tempfile.TemporaryDirectory() as cache:
        for name in options.names or programs:
            commands = [options.candidate, PEERS["cpython"]]
            differs = len({run(command, programs[name], cache)[1] for command in commands}) > 1
            rounds = [[run(command, programs[name], cache)[0] for command in commands] for _ in range(options.runs)]
            own, theirs = map(min, zip(*rounds, strict=True))
            ratios.append(theirs / own)
            any_differs |= differs
            print(f"{name:16}{own:6.2f} s{theirs:6.2f} s{ratios[-1]:7.2f}x{'  OUTPUT DIFFERS' * differs}", flush=True)
    print(f"{'geomean':32}{statistics.geometric_mean(ratios):7.2f}x")
    return any_differs


if __name__ == "__main__":
    sys.exit(main())
