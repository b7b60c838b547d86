"""Times the language's operations and the native modules' calls beside CPython's, and lists the worst ratios first.

    python3 measure/breadth.py KRAIT [SUBJECT ...] [-k PATTERN]

Each file of measure/subjects is a subject, and so is `crossings`, for the C API. A ratio is CPython's best time divided
by Krait's, so above 1 Krait is faster. The exit status is 1 if a line is too slow, or grows faster with its size than
on CPython. Run `measure/get-peers cpython` first.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import crossings

HERE = Path(__file__).resolve().parent
SUBJECTS = [*sorted(path.stem for path in HERE.glob("subjects/[a-z]*.py")), "crossings"]
SLOWEST = 0.9
# Ten times the size may cost this much more than it does on CPython. Caches explain that; a worse algorithm gives 10.
STEEPEST = 2.5
# A line that is near a limit is timed again, for longer, so that noise does not decide it.
MARGIN = 1.15
SECONDS_PER_SAMPLE_BY_TURN = 0.002, 0.005, 0.01

# A statement's label and its size, if it has one.
Line = tuple[str, int | None]
# The best seconds on Krait and on CPython.
Times = dict[Line, list[float]]


def ratios_of(times: Times) -> dict[Line, float]:
    return {line: theirs / ours for line, (ours, theirs) in times.items()}


def growth_of(ratios: dict[Line, float]) -> dict[Line, float]:
    """How much of its ratio each line has lost since a tenth of its size."""
    return {
        (label, size): ratios[label, size // 10] / ratio
        for (label, size), ratio in ratios.items()
        if size and size >= 100 and (label, size // 10) in ratios
    }


def time_subject(krait: str, subject: str, pattern: str) -> Times:
    times: Times = {}
    for seconds_per_sample in SECONDS_PER_SAMPLE_BY_TURN:
        for side, python in enumerate([krait, crossings.CPYTHON / "bin/python"]):
            command = [python, "-m", "subjects", subject, str(seconds_per_sample)]
            output = subprocess.check_output(command, input=pattern, text=True, cwd=HERE)
            for label, size, seconds in json.loads(output):
                best = times.setdefault((label, size), [float("inf")] * 2)
                best[side] = min(best[side], seconds)
        ratios = ratios_of(times)
        doubtful = {label for (label, _), ratio in ratios.items() if ratio < SLOWEST * MARGIN}
        doubtful |= {label for (label, _), growth in growth_of(ratios).items() if growth > STEEPEST / MARGIN}
        if not doubtful:
            break
        pattern = "|".join(f"^{re.escape(label)}$" for label in doubtful)
    return times


def time_crossings(krait: str, pattern: str) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        crossings.prepare(folder)
        times = {f"C API: {label}": pair for label, pair in crossings.time_both(krait).items()}
    return {(label, None): pair for label, pair in times.items() if re.search(pattern, label)}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("krait", type=os.path.abspath)
    parser.add_argument("subjects", nargs="*", help=", ".join(SUBJECTS))
    parser.add_argument("-k", dest="pattern", default="", help="time only the lines that match a regular expression")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no such subject: {', '.join(sorted(unknown))}")
    os.environ["PYTHONHASHSEED"] = "0"

    times: Times = {}
    for subject in options.subjects or [name for name in SUBJECTS if name != "crossings" or not options.pattern]:
        if subject == "crossings":
            times |= time_crossings(options.krait, options.pattern)
        else:
            times |= time_subject(options.krait, subject, options.pattern)
    if not times:
        parser.error("no line matches the pattern")

    ratios = ratios_of(times)
    steep = {line: growth for line, growth in growth_of(ratios).items() if growth > STEEPEST}
    print(f"{'ratio':>8} {'Krait (ns)':>12} {'size':>7}")
    for line in sorted(ratios, key=ratios.__getitem__):
        note = f"  GROWS {steep[line]:.1f} times as fast" if line in steep else ""
        print(f"{ratios[line]:7.2f}x {times[line][0] * 1e9:12.0f} {line[1] or '':>7}  {line[0]}{note}")
    slow = sum(ratio < SLOWEST for ratio in ratios.values())
    mean = statistics.geometric_mean(ratios.values())
    print(f"{mean:7.2f}x in the geometric mean of {len(ratios)}; {slow} below {SLOWEST}x; {len(steep)} grow faster")
    return bool(slow or steep)


if __name__ == "__main__":
    sys.exit(main())
