"""Tests Krait with unmodified binary wheels from PyPI, and with the extensions in extensions/.

usage: python3 tests/wheels/run.py KRAIT [--long] [JOB ...]

A job uses one wheel, or runs an application, and must give the result that it gives on CPython. Without --long only a
few run, which use no sockets. The rest run in a network namespace that has only loopback.
"""

import argparse
import difflib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import packages

QUICK = ["numpy", "pydantic_core", "cffi"]
WHEELS = """numpy scipy pandas pyarrow matplotlib contourpy PIL lxml pydantic_core msgpack orjson ujson simplejson yaml
    markupsafe regex charset_normalizer multidict yarl rpds cryptography aiohttp uvloop zmq psycopg2 sqlalchemy black
    mypy coverage cffi psutil wrapt""".split()
APPLICATIONS = ["ipython", "jupyter", "dask"]
PATIENCE = 600


def build_extensions(folder):
    for source in sorted(packages.HERE.glob("extensions/*.c")):
        options = ["-shared", "-fPIC", "-Wall", "-Werror", f"-I{packages.PEERS}/cpython/include/python3.14"]
        subprocess.run(["cc", *options, source, "-o", Path(folder, f"{source.stem}.so")], check=True)


def passes(krait, tests, jit):
    return subprocess.run([krait, "-B", tests], env=os.environ | {"KRAIT_JIT": jit}, timeout=PATIENCE).returncode == 0


def agrees(krait, job):
    command = [packages.HERE / "jobs", job]
    expected = subprocess.check_output([packages.CPYTHON, *command], text=True, timeout=PATIENCE).splitlines()
    if job in WHEELS and expected[-1] == "compiled:":
        sys.exit(f"{job} has loaded no compiled module")
    actual = subprocess.run([krait, *command], stdout=subprocess.PIPE, text=True, timeout=PATIENCE)
    differences = list(difflib.unified_diff(expected, actual.stdout.splitlines(), "CPython", "Krait", lineterm=""))
    is_same = actual.returncode == 0 and not differences
    print(
        f"{job}: {'ok' if is_same else f'FAILED with status {actual.returncode}'}", *differences, sep="\n", flush=True
    )
    return is_same


def refuses_greenlet(krait):
    outcome = subprocess.run([krait, "-c", "import greenlet"], capture_output=True, text=True, timeout=PATIENCE)
    is_refused = outcome.returncode == 1 and "ImportError: greenlet rearranges" in outcome.stderr
    print(f"greenlet: {'refused' if is_refused else f'FAILED: {outcome}'}")
    return is_refused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("krait", type=lambda path: Path(path).absolute())
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--long", action="store_true")
    arguments = parser.parse_intermixed_args()
    is_long = arguments.long or arguments.jobs
    site = packages.site("requirements-long.txt" if is_long else "requirements.txt")
    if is_long:
        packages.enter_private_network()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PYTHONPATH=f"{site}:{folder}", PYTHONHASHSEED="0", MPLCONFIGDIR=folder)
        krait, outcomes = arguments.krait, []
        if not arguments.jobs:
            build_extensions(folder)
            files = sorted(packages.HERE.glob("test_*.py"))
            outcomes += [passes(krait, tests, jit) for tests in files for jit in ("off", "on", "stress")]
        if arguments.long:
            outcomes.append(refuses_greenlet(krait))
        outcomes += [
            agrees(krait, job) for job in arguments.jobs or (WHEELS + APPLICATIONS if arguments.long else QUICK)
        ]
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
