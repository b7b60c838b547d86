"""Times programs that use popular pure-Python packages, beside CPython, and checks that both print the same.

    packages.py target/release/krait [GROUP or NAME ...] [--runs N]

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

# Krait is tuned and trained on the first group. The second shows how it does on others, so nobody profiles it.
GROUPS = {
    "tuned": "chess jinja2 lark markdown_it pycparser pyflakes pygments rich simpy sqlparse".split(),
    "fresh": "bs4 faker mistune openpyxl parso pycodestyle pyparsing qrcode tabulate tomlkit".split(),
}


def program_for(name: str) -> Path:
    return Path(__file__).resolve().parent / f"packages/with_{name}.py"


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
    parser.add_argument("names", nargs="*", default=GROUPS, help=f"programs, or the groups {' and '.join(GROUPS)}")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    programs = {name: program_for(name) for choice in options.names for name in GROUPS.get(choice, [choice])}
    if unknown := [name for name, program in programs.items() if not program.exists()]:
        parser.error(f"no such program: {', '.join(unknown)}")
    ratios, any_differs = [], False
    with tempfile.TemporaryDirectory() as cache:
        for name in programs:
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
