"""Writes crates/krait/code-order.txt: the functions that ordinary programs run, which the linker keeps together.

    python3 scripts/write_code_order.py target/release/krait

It needs valgrind. A list that is out of date costs some memory and start-up time, and nothing else.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = "builtins classes containers interpreter io jit json numbers strings"
# Each stage adds what the earlier ones did not run, so the most widely used code comes first.
STAGES = {
    "Starting and ending": ["-c", "pass"],
    "Importing": ["-c", "import argparse, collections, dataclasses, json, logging, pathlib, random, re, typing"],
    "Compiling and running": ["-O", "-m", "pydoc", "argparse"],
    "The core types and the JIT": ["-m", "unittest", *(f"test_{subject}" for subject in TESTS.split())],
}


def functions_run(krait: Path, arguments: list[str]) -> set[str]:
    """The symbols of those written in Rust, with a wildcard for the ending that any change of the build can change."""
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]
        command = ["valgrind", "-q", *options, f"--callgrind-out-file={profile.name}", krait, *arguments]
        subprocess.run(command, cwd=ROOT / "tests/python", env=os.environ | {"PAGER": "cat"}, capture_output=True)
        symbols = re.findall(r"^fn=(_ZN[\w$.]+17h(?=[0-9a-f]{16}E)|_R\w+)", profile.read(), re.MULTILINE)
        return {f"{symbol}*" for symbol in symbols}


def main(krait: str) -> None:
    lines, listed = ["# Written by scripts/write_code_order.py."], set()
    for stage, arguments in STAGES.items():
        new = functions_run(Path(krait).resolve(), arguments) - listed
        lines += [f"# {stage}", *sorted(new)]
        listed |= new
    (ROOT / "crates/krait/code-order.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
