"""Times the crossings between Python and C beside CPython's, and checks that they leave memory flat.

    python3 measure/crossings.py KRAIT

Both interpreters load one build of measure/crossings.c, and one numpy wheel. A ratio is Krait's best time divided by
CPython's, so below 1 Krait is faster. Run `measure/get-peers cpython` first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CPYTHON = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers")) / "cpython"
NUMPY = "numpy==2.6.0"
LIMIT = 1.2
TURNS = 3
SAMPLES = 5
MANY = 10_000_000

# The label, the crossings in one sample, and the statement that makes one.
CROSSINGS = [
    ("call without arguments", 500_000, "crossed.nothing()"),
    ("method without arguments", 500_000, "point.nothing()"),
    ("call with numbers", 500_000, "crossed.scale(index, 2.5)"),
    ("call with numbers, parsed from a tuple", 200_000, "crossed.scale_parsed(index, 2.5)"),
    ("list of a million floats, again", 10, "crossed.total(floats)"),
    ("read a member", 500_000, "point.x"),
    ("write a member", 500_000, "point.x = 2.5"),
    ("read a computed attribute", 500_000, "point.twice"),
    ("callback", 500_000, None),
    ("numpy: a * b + 1.5, 8 items", 20_000, "a * b + 1.5"),
    ("numpy: a[3] * 2.0", 100_000, "a[3] * 2.0"),
    ("numpy: a.sum(), 8 items", 20_000, "a.sum()"),
]


def loop_for(statement: str | None) -> Callable[[int], object]:
    """A function that makes a given number of crossings."""
    crossed: Any = __import__("crossed")
    if statement is None:
        return lambda count: crossed.call_back(lambda number: number + 1, count)
    names = {"crossed": crossed, "point": crossed.Point()}
    if "floats" in statement:
        names["floats"] = [index / 4 for index in range(1_000_000)]
    elif statement.startswith("a"):
        names["a"] = names["b"] = __import__("numpy").arange(8.0)
    exec(f"def loop(count):\n    for index in range(count):\n        {statement}", names)
    return names["loop"]


def seconds(loop: Callable[[int], object], count: int) -> float:
    start = time.perf_counter()
    loop(count)
    return (time.perf_counter() - start) / count


def resident_kib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def time_all() -> None:
    first = min(seconds(loop_for("crossed.total(floats)"), 1) for _ in range(SAMPLES))
    loops = [(loop_for(statement), count) for _, count, statement in CROSSINGS]
    print(json.dumps([*(min(seconds(loop, count) for _ in range(SAMPLES)) for loop, count in loops), first]))


def show_growth() -> None:
    for label, count, statement in CROSSINGS:
        if "floats" not in label:
            (loop := loop_for(statement))(count)
            before = resident_kib()
            loop(MANY)
            print(f"{resident_kib() - before:7} KiB more after ten million: {label}")


def prepare(folder: str) -> None:
    """Puts the extension and numpy in a folder, where the interpreters that this process starts will find them."""
    compile = ["cc", "-O2", "-DNDEBUG", "-shared", "-fPIC", f"-I{CPYTHON}/include/python3.14", HERE / "crossings.c"]
    subprocess.run([*compile, "-o", f"{folder}/crossed.so"], check=True)
    install = ["install", "--quiet", "--root-user-action=ignore", "--no-compile", "--target", folder, NUMPY]
    subprocess.run([CPYTHON / "bin/python", "-m", "pip", *install], check=True)
    os.environ.update(PYTHONPATH=folder, OPENBLAS_NUM_THREADS="1", PYTHONHASHSEED="0")


def time_both(krait: str) -> dict[str, list[float]]:
    """The seconds for each crossing, on Krait and on CPython."""
    pythons: list[str | Path] = [krait, CPYTHON / "bin/python"]
    runs = [json.loads(subprocess.check_output([python, __file__, "--time"])) for python in pythons * TURNS]
    labels = [*(label for label, *_ in CROSSINGS), "list of a million floats, first time"]
    return {label: [min(times[0::2]), min(times[1::2])] for label, times in zip(labels, zip(*runs))}


def main(krait: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder)
        times = time_both(krait)
        print(f"{'ratio':>7} {'Krait':>12} {'CPython':>12}  (ns)")
        for label, (ours, theirs) in times.items():
            print(f"{ours / theirs:7.2f} {1e9 * ours:12.1f} {1e9 * theirs:12.1f}  {label}", flush=True)
        subprocess.run([krait, __file__, "--growth"], check=True)
        return any(times[label][0] > LIMIT * times[label][1] for label, *_ in CROSSINGS)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--time"]:
            time_all()
        case ["--growth"]:
            show_growth()
        case [_]:
            sys.exit(main(*sys.argv[1:]))
        case _:
            sys.exit(__doc__)
