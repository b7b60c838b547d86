"""Times the native modules' common calls beside CPython's, and lists the worst ratios first.

    python3 measure/time_calls.py KRAIT [SUBJECT ...]

Each file of measure/calls is a subject, and defines CALLS: functions of no arguments, by label. A ratio is CPython's
best time divided by Krait's, so above 1 Krait is faster. Run `measure/get-peers cpython` first.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

SUBJECTS = Path(__file__).resolve().parent / "calls"
CPYTHON = Path(os.environ.get("KRAIT_PEERS", Path.home() / ".cache/krait-peers")) / "cpython/bin/python"
SECONDS_PER_SAMPLE = 0.01
TURNS = 2


def time_subject(subject: str) -> None:
    """Prints the seconds for one call of each function, in this interpreter."""
    seconds = {}
    for label, function in importlib.import_module(f"calls.{subject}").CALLS.items():
        timer, count = timeit.Timer(function), 1
        while timer.timeit(count) < SECONDS_PER_SAMPLE:
            count *= 2
        seconds[label] = min(timer.repeat(3, count)) / count
    print(json.dumps(seconds))


def main(krait: str, *subjects: str) -> None:
    best: dict[str, list[float]] = {}
    for subject in subjects or sorted(path.stem for path in SUBJECTS.glob("*.py")):
        for side, interpreter in [*enumerate([krait, CPYTHON])] * TURNS:
            output = subprocess.check_output([interpreter, __file__, "--time", subject])
            for label, seconds in json.loads(output).items():
                times = best.setdefault(label, [float("inf")] * 2)
                times[side] = min(times[side], seconds)
    ratios = {label: theirs / ours for label, (ours, theirs) in best.items()}
    for label in sorted(ratios, key=ratios.__getitem__):
        print(f"{ratios[label]:7.2f}x {best[label][0] * 1e6:12.2f} us  {label}")
    slower = sum(ratio < 1 for ratio in ratios.values())
    print(
        f"{statistics.geometric_mean(ratios.values()):7.2f}x in the geometric mean; {slower} of {len(ratios)} below 1"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        time_subject(sys.argv[2])
    else:
        sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
