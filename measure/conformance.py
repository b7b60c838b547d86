"""Scores a Python implementation on CPython 3.14's regression suite. Run get-peers first.

The score is the share of the cases that CPython itself passes
which also pass in the candidate. A skip, a crash and a time-out all count as failures.
Tests run unprivileged, in a network namespace that has only loopback.

    conformance.py CPYTHON language --record              first, record what CPython passes
    conformance.py target/release/krait language          a group of suite/groups.ini
    conformance.py target/release/krait dict descr -v     modules, with their tracebacks
"""

import argparse
import configparser
import gzip
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from private_network import enter_private_network

HERE = Path(__file__).resolve().parent / "suite"
ROOT = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers"))
UNPRIVILEGED = ["unshare", "--user", "--map-user=1000", "--map-group=1000", "prlimit", f"--data={8 << 30}"]
MAX_RESTARTS = 25


def run_until_stalled(argv: list[str | Path], log: Path, patience: float, **options: object) -> int:
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    while process.poll() is None and time.time() - log.stat().st_mtime < patience:
        time.sleep(0.05)
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except ProcessLookupError:
        pass
    return process.wait()


def run_module(command: list[str], module: str, flags: list[str], options: argparse.Namespace) -> tuple[set[str], int]:
    """Returns the cases that passed and how many times the interpreter crashed or hung."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log, work = Path(folder, "log"), Path(folder, "work")
        work.mkdir()
        env = os.environ | {"PYTHONPATH": str(ROOT / "suite"), "HOME": folder, "LANG": "C.UTF-8"}
        output = None if options.verbose else subprocess.DEVNULL
        argv = [*UNPRIVILEGED, *command, HERE / "driver.py", f"test_{module}", log, *flags]
        lines, crashes = [], 0
        while crashes < MAX_RESTARTS:
            log.touch()
            status = run_until_stalled(argv, log, options.timeout, cwd=work, env=env, stdout=output, stderr=output)
            before, lines = lines, log.read_text().splitlines()
            over = "end\t" in lines or lines == before
            crashes += status not in (0, 1) or not over  # status 1 with no progress: the import failed
            if over:
                break
    return {line[5:] for line in lines if line.startswith("pass\t")}, crashes


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("candidate", help="the interpreter's command line")
    parser.add_argument("names", nargs="*", help="groups or modules (default: all)")
    parser.add_argument("-j", "--jobs", type=int, default=3)
    parser.add_argument("-v", "--verbose", action="store_true", help="show the tests' own output")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one case")
    parser.add_argument("--failures", type=Path, help="write the failing cases here")
    parser.add_argument("--at-least", type=float, default=0, help="exit 1 below this percentage")
    parser.add_argument("--each-at-least", type=float, default=0, help="the same, for every module")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_intermixed_args()
    enter_private_network()

    config = configparser.ConfigParser()
    config.read(HERE / "groups.ini")
    groups = {name: modules.split() for name, modules in config["groups"].items()}
    record = ROOT / "passing.json.gz"
    expected = json.loads(gzip.decompress(record.read_bytes())) if record.exists() else {}
    modules = [m for name in options.names or groups for m in groups.get(name, [name.removeprefix("test_")])]
    if not options.record and (unknown := set(modules) - set(expected)):
        parser.error(f"not recorded: {' '.join(sorted(unknown))}")
    program, *arguments = shlex.split(options.candidate)
    if not shutil.which(program):
        parser.error(f"no such program: {program}")
    command = [os.path.abspath(shutil.which(program)), *arguments]

    def run(module: str) -> tuple[set[str], int]:
        return run_module(command, module, ["--capi"] * (module in groups["capi"]), options)

    failing, crashes = {}, 0
    with ThreadPoolExecutor(1 if options.verbose else options.jobs) as pool:
        for module, (passed, crashed) in zip(modules, pool.map(run, modules)):
            if options.record:
                expected[module] = sorted(passed)
            failing[module] = sorted(set(expected[module]) - passed)
            crashes += crashed
            if failing[module] or crashed or options.record:
                total = len(expected[module])
                note = f"  crashed or hung {crashed}x" * bool(crashed)
                print(f"{module:32}{total - len(failing[module]):6}/{total}{note}", flush=True)
    if options.record:
        record.write_bytes(gzip.compress(json.dumps(expected, indent=0, sort_keys=True).encode(), mtime=0))
    if options.failures:
        options.failures.write_text("".join(f"{case}\n" for cases in failing.values() for case in cases))

    def score(names: list[str]) -> tuple[float, str]:
        total = sum(len(expected[m]) for m in names)
        good = total - sum(len(failing[m]) for m in names)
        whole = sum(not failing[m] for m in names)
        share = 100 * good / max(total, 1)
        return share, f"{good}/{total} cases ({share:.2f}%), {whole}/{len(names)} modules whole"

    for name, members in groups.items():
        if set(members) <= set(modules):
            print(f"{name}: {score(members)[1]}")
    share, summary = score(modules)
    lowest = min(modules, key=lambda module: score([module])[0])
    floor = score([lowest])[0]
    print(f"total: {summary}, lowest {lowest} ({floor:.0f}%), {crashes} crashes or hangs")
    return share < options.at_least or floor < options.each_at_least


if __name__ == "__main__":
    sys.exit(main())
