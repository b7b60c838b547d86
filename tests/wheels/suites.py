"""Runs other projects' own test suites on CPython and on Krait, and reports the share of CPython's passes that hold.

CPython's results are recorded once. Krait's, and pytest's output, are left in the same folder.
"""

import argparse
import collections
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import packages

# The package, the tests in it, and pytest's options. The markers are those that numpy.test() and pandas.test() use.
NUMPY = ["-m", "not slow", "-c", os.devnull]
PANDAS = ["-m", "not slow and not network and not db", "-c", "pandas/pyproject.toml", "--no-strict-data-files"]
PYDANTIC = [
    "pytest_timeout",
    "pytest_benchmark.plugin",
    "pytest_mock",
    "inline_snapshot.pytest_plugin",
    "pytest_run_parallel.plugin",
]
# Some of attrs' tests compare addresses, and count on rewritten assertions to keep the objects alive.
REWRITING = ["--assert=rewrite"]
SUITES = {
    "numpy-core": (None, ["numpy/_core/tests"], NUMPY),
    "numpy-lib": (None, ["numpy/lib/tests"], NUMPY),
    "pandas-frame": (None, ["pandas/tests/frame"], PANDAS),
    "pandas-groupby": (None, ["pandas/tests/groupby"], PANDAS),
    "pydantic-core": ("pydantic-core", ["tests"], [*(f"-p{plugin}" for plugin in PYDANTIC), "--timeout=0"]),
    "cffi": ("cffi", ["src/c", "testing"], []),
    "attrs": ("attrs", ["tests"], REWRITING),
    "click": ("click", ["tests"], REWRITING),
    "more-itertools": ("more-itertools", ["tests"], REWRITING),
}
TARGET = 0.99


def run(python, name, record, paths=None, extra=()):
    source, own_paths, options = SUITES[name]
    site = packages.site("requirements-long.txt")
    root = (packages.source(source) if source else site).resolve()
    plugins = ["-precorder", "-p_hypothesis_pytestplugin"]
    with tempfile.TemporaryDirectory() as scratch, open(record.with_suffix(".log"), "w") as log:
        environment = os.environ | {
            "PYTHONPATH": f"{site}:{packages.HERE / 'plugin'}",
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
            "TMPDIR": scratch,
            "OPENBLAS_NUM_THREADS": "1",
            "CFLAGS": "-O0 -g0",
        }
        quiet = ["-q", "-pno:cacheprovider", "--tb=line", "--assert=plain", "--continue-on-collection-errors"]
        partial = Path(scratch, "record")
        partial.touch()
        command = [python, "-m", "pytest", *plugins, *quiet, *options, *extra, f"--rootdir={root}"]
        command += [f"--record={partial}", *(paths or own_paths)]
        subprocess.run(command, cwd=root, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        shutil.copy(partial, record)


def read(record):
    lines = record.read_text().splitlines() if record.exists() else []
    return {test: (outcome, reason) for test, outcome, reason in map(json.loads, lines)}


def score(name, arguments, results):
    reference, record = results / f"{name}.cpython.jsonl", results / f"{name}.krait.jsonl"
    if not read(reference):
        run(packages.CPYTHON, name, reference)
    expected = [test for test, (outcome, _) in read(reference).items() if outcome == "passed"]
    expected = [test for test in expected if zlib.crc32(test.encode()) % arguments.sample == 0]
    if not expected:
        sys.exit(f"CPython passes none of {name}: see {reference.with_suffix('.log')}")
    if arguments.reference_only:
        return True
    outcomes = read(record) if arguments.again else {}
    if wanted := [test for test in expected if outcomes.get(test, [None])[0] != "passed"]:
        with tempfile.NamedTemporaryFile("w") as among:
            print(json.dumps(wanted), file=among, flush=True)
            files = sorted({test.partition("::")[0] for test in wanted})
            run(arguments.krait.absolute(), name, record, files, [f"--among={among.name}"])
        outcomes = {test: outcomes[test] for test in outcomes.keys() - set(wanted)} | read(record)
        record.write_text("".join(json.dumps([test, *outcome]) + "\n" for test, outcome in outcomes.items()))
    outcomes = {test: outcomes.get(test, ("not collected", "")) for test in expected}
    counts = collections.Counter(outcome for outcome, _ in outcomes.values())
    passed = counts.pop("passed", 0)
    others = "".join(f", {count} {outcome}" for outcome, count in counts.most_common())
    print(f"{name}: {passed} of {len(expected)} ({passed / len(expected):.2%}){others}", flush=True)
    for test, (outcome, reason) in outcomes.items():
        if arguments.verbose and outcome != "passed":
            print(f"  {outcome}: {test}: {' '.join(reason.split())}")
    return passed >= TARGET * len(expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("krait", type=Path)
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--sample", type=int, default=1, metavar="N", help="run only one test in N on Krait")
    parser.add_argument("--again", action="store_true", help="run only the tests that have not yet passed on Krait")
    parser.add_argument("--reference-only", action="store_true", help="only record CPython's results")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the tests that only CPython passes")
    arguments = parser.parse_intermixed_args()
    names = arguments.suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    results = packages.site("requirements-long.txt").with_suffix(".results")
    results.mkdir(exist_ok=True)
    for name in names:
        if source := SUITES[name][0]:
            packages.source(source)
    packages.enter_private_network()
    print(f"Results are in {results}", flush=True)
    return not all([score(name, arguments, results) for name in names])


if __name__ == "__main__":
    sys.exit(main())
