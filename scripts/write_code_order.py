"""Writes crates/krait/code-order.txt: the functions that ordinary programs run, which the linker keeps together.

    python3 scripts/write_code_order.py target/release/krait

It needs valgrind. A list that is out of date costs some memory and start-up time, and nothing else.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TYPES = "builtins classes containers interpreter io json numbers strings"
MODULES = "asyncio binary datetime decimal library_formats library_logging os pickle statistics syntax_trees xml"
SCRIPT = """
import argparse, collections, dataclasses, json, logging, math, pathlib, random, re, time, typing, neighbour
argparse.ArgumentParser().parse_args()
print(neighbour.total(10_000), time.perf_counter(), random.random())
"""
NEIGHBOUR = "def total(n): return sum([i * 0.5, i + 1][i % 2] + len(str(i)) for i in range(n))"
# Each stage adds what the earlier ones did not run, so the most widely used code comes first.
STAGES = {
    "Starting and ending": [["-c", "pass"]],
    "Importing": [["-c", "import os"]],
    "A script, with and without a .pyc file": [["script.py"], ["script.py"]],
    "Compiling, and the JIT": [["-O", "-m", "pydoc", "argparse"], ["-m", "unittest", "test_jit"]],
    "The core types": [["-m", "unittest", f"test_{subject}"] for subject in TYPES.split()],
    "Common modules": [["-m", "unittest", f"test_{subject}"] for subject in MODULES.split()],
}
# Any program runs a few more functions of these crates, so all the rest of them follow a stage.
WHOLE_CRATES = {"Compiling, and the JIT": ["jit", "interp", "compiler"], "The core types": ["runtime", "syntax"]}
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E$")


def functions_run(krait: Path, arguments: list[str], folder: str) -> set[str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"PAGER": "cat", "PYTHONPATH": str(ROOT / "tests/python"), "PYTHONPYCACHEPREFIX": f"{folder}/cache"}
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]
        command = ["valgrind", "-q", *options, f"--callgrind-out-file={profile.name}", krait, *arguments]
        subprocess.run(command, cwd=folder, env=variables, capture_output=True)
        return set(re.findall(r"^fn=([\w$.]+?)(?:\.\d+)?$", profile.read(), re.MULTILINE))


def main(path: str) -> None:
    krait = Path(path).resolve()
    listing = subprocess.check_output(["nm", "--just-symbols", "--defined-only", krait], text=True)
    symbols = set(re.findall(r"^(.+?)(?:\.\d+)?$", listing, re.MULTILINE))
    namesakes = Counter(HASH.sub("", symbol) for symbol in symbols)

    def pattern(symbol: str) -> str:
        """Another compiler gives other hashes, so one is kept only to tell generic functions or closures apart."""
        stem = HASH.sub("", symbol)
        return f"{symbol if namesakes[stem] > 1 else stem}*" if symbol.startswith(("_ZN", "_R")) else symbol

    lines = ["# Written by scripts/write_code_order.py."]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(SCRIPT)
        Path(folder, "neighbour.py").write_text(NEIGHBOUR)
        for stage, commands in STAGES.items():
            runs = [functions_run(krait, arguments, folder) for arguments in commands]
            users = {symbol: [symbol in run for run in runs] for symbol in set.union(*runs) & symbols}
            lines += [f"# {stage}", *map(pattern, sorted(users, key=lambda it: (-sum(users[it]), users[it], it)))]
            lines += [f"_ZN*krait_{crate}*" for crate in WHOLE_CRATES.get(stage, [])]
            symbols -= users.keys()
    (ROOT / "crates/krait/code-order.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
