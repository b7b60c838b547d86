#!/usr/bin/env python3
"""Builds and runs the hosting benchmarks, beside PyO3 on the CPython that measure/get-peers installs."""

import argparse
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
CPYTHON = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers")) / "cpython"
SHARED = ["calls", "fresh"]
ALL = [*SHARED, "rounds", "parallel", "deadlines"]


def results(program: Path, benchmark: str, **variables: str) -> list[list[str]]:
    output = subprocess.check_output([program, benchmark], env=os.environ | variables, text=True)
    return [line.split("\t") for line in output.splitlines()]


def pyo3_results(benchmark: str) -> dict[str, float]:
    build = ["cargo", "build", "--quiet", "--release", "--target-dir", str(TARGET / "pyo3")]
    subprocess.check_call(build, cwd=HERE / "pyo3", env=os.environ | {"PYO3_PYTHON": str(CPYTHON / "bin/python")})
    variables = {"PYTHONHOME": str(CPYTHON), "LD_LIBRARY_PATH": str(CPYTHON / "lib")}
    lines = results(TARGET / "pyo3/release/measure-pyo3", benchmark, **variables)
    return {name: float(number) for name, number, _ in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", help=f"any of {', '.join(ALL)}; by default, all")
    parser.add_argument("--dev", action="store_true", help="use Krait's dev profile, which is slower")
    options = parser.parse_args()
    build = ["cargo", "build", "--quiet", "--example", "measure-hosting"]
    subprocess.check_call(build if options.dev else [*build, "--release"], cwd=HERE.parents[1])
    program = TARGET / ("debug" if options.dev else "release") / "examples/measure-hosting"
    for benchmark in options.benchmarks or ALL:
        theirs = pyo3_results(benchmark) if benchmark in SHARED else {}
        for name, number, unit in results(program, benchmark):
            beside = f"   PyO3 {theirs[name]:8g}   {theirs[name] / float(number):5.1f}x" if name in theirs else ""
            print(f"{name:52}{number:>8} {unit:5}{beside}", flush=True)


if __name__ == "__main__":
    main()
