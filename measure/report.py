"""Prints the table of docs/performance.md, and draws its chart.

    python3 measure/report.py runs.json

The file is what `compare.py --peers cpython,cpython315-jit,pypy,jit-off --json` has written.
"""

import json
import math
import statistics
import sys
from pathlib import Path

from compare import Run

CHART = Path(__file__).resolve().parent.parent / "docs/performance.svg"
# The interpreters whose speed is shown, with their headings and their colours in the chart.
SHOWN = {
    "candidate": ("Krait", "#1a7f64"),
    "jit-off": ("Krait, JIT off", "#24292f"),
    "cpython315-jit": ("CPython 3.15, JIT on", "#3572a5"),
    "pypy": ("PyPy", "#d9822b"),
}
ROW_HEIGHT, WIDTH, PIXELS_PER_DOUBLING, ORIGIN = 15, 800, 70, 380
# Each interpreter's speed, and Krait's "memory", as ratios to CPython's.
Row = dict[str, float]


def row_of(runs: dict[str, Run]) -> Row:
    speeds = {name: runs["cpython"]["wall"] / runs[name]["wall"] for name in SHOWN if name in runs}
    return speeds | {"memory": runs["candidate"]["mib"] / runs["cpython"]["mib"]}


def mean_of(rows: list[Row]) -> Row:
    return {key: statistics.geometric_mean(row[key] for row in rows if key in row) for key in [*SHOWN, "memory"]}


def print_row(label: str, row: Row) -> None:
    print("|", label, *(f"| {row[key]:.2f}" if key in row else "| fails" for key in [*SHOWN, "memory"]), "|")


def draw(rows: dict[str, Row]) -> str:
    """Krait's speeds are bars from CPython's, and the others are dots, on a logarithmic scale."""

    def across(speed: float) -> int:
        return round(ORIGIN + PIXELS_PER_DOUBLING * math.log2(max(speed, 1 / 8)))

    height = ROW_HEIGHT * (len(rows) + 5)
    shapes = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>']
    shapes.append('<text x="10" y="20">Times as fast as CPython 3.14</text>')
    for index, (heading, colour) in enumerate(SHOWN.values()):
        shapes.append(f'<text x="{230 + 155 * index}" y="20" fill="{colour}">{"●" if index else "■"} {heading}</text>')
    for speed in (2**power for power in range(-2, 6)):
        shapes.append(f'<path d="M{across(speed)} 50V{height - 10}" stroke="{"#555" if speed == 1 else "#ddd"}"/>')
        shapes.append(f'<text x="{across(speed)}" y="44" text-anchor="middle">{speed}</text>')
    for index, (name, row) in enumerate(sorted(rows.items(), key=lambda item: -item[1]["candidate"])):
        y = ROW_HEIGHT * (index + 4)
        shapes.append(f'<text x="150" y="{y + 4}" text-anchor="end">{name}</text>')
        for key, (_, colour) in SHOWN.items():
            if key == "candidate":
                shapes.append(f'<path d="M{ORIGIN} {y}H{across(row[key])}" stroke="{colour}" stroke-width="11"/>')
            elif key in row:
                shapes.append(f'<circle cx="{across(row[key])}" cy="{y}" r="3.5" fill="{colour}" stroke="white"/>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" '
    return "\n".join([f'{opening}font-size="12">', *shapes, "</svg>\n"])


def main(path: str) -> None:
    groups: dict[str, dict[str, Row]] = {}
    for name, result in json.loads(Path(path).read_text()).items():
        groups.setdefault(result["group"], {})[name] = row_of(result["runs"])
    print("| Program", *(f"| {heading}" for heading, _ in SHOWN.values()), "| Krait's memory |")
    print("|---" + "|--:" * (len(SHOWN) + 1) + "|")
    everything: dict[str, Row] = {}
    for group, rows in groups.items():
        for name, row in rows.items():
            print_row(name, row)
        print_row(f'**The {len(rows)} "{group}" programs**', mean_of(list(rows.values())))
        everything |= rows
    print_row(f"**All {len(everything)}**", mean_of(list(everything.values())))
    CHART.write_text(draw(everything), encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
