#!/usr/bin/env python3
"""Checks that two interpreters give the same `ast.dump`, with positions, for every file under some folders.

    compare_ast.py target/debug/krait python3.14 [FOLDER ...]

The default folder is the second interpreter's standard library.
"""

import argparse
import subprocess
import sys
from pathlib import Path

# Prints one line for each path on standard input: the dump, or the error and its position.
DUMP = """
import ast, sys, warnings
warnings.simplefilter("ignore")
for path in sys.stdin.read().splitlines():
    try:
        with open(path, "rb") as file:
            print(ascii(ast.dump(ast.parse(file.read()), include_attributes=True)))
    except SyntaxError as error:
        print(ascii((type(error).__name__, error.msg, error.lineno, error.offset)))
"""
FIND_LIBRARY = "import os; print(os.path.dirname(os.__file__))"


def start(interpreter: str, paths: list[Path]) -> subprocess.Popen[str]:
    process = subprocess.Popen(
        [interpreter, "-I", "-c", DUMP], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write("\n".join(map(str, paths)))
    return process


def first_difference(ours: str, theirs: str) -> str:
    index = next((i for i, (a, b) in enumerate(zip(ours, theirs)) if a != b), min(len(ours), len(theirs)))
    near = slice(max(0, index - 80), index + 80)
    return f"  candidate: {ours[near].strip()}\n  reference: {theirs[near].strip()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("candidate")
    parser.add_argument("reference")
    parser.add_argument("folders", nargs="*", type=Path)
    options = parser.parse_args()
    folders = options.folders or [
        Path(subprocess.check_output([options.reference, "-c", FIND_LIBRARY], text=True).strip())
    ]
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    differing = 0
    with start(options.candidate, paths) as candidate, start(options.reference, paths) as reference:
        assert candidate.stdout and reference.stdout
        for path in paths:
            ours, theirs = candidate.stdout.readline(), reference.stdout.readline()
            if ours != theirs or not ours:
                differing += 1
                print(f"{path}\n{first_difference(ours, theirs)}")
    print(f"{len(paths) - differing} of {len(paths)} files are the same")
    return int(differing > 0 or not paths)


if __name__ == "__main__":
    sys.exit(main())
