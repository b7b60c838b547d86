"""Lays out tables as text."""

from inputs import records
from tabulate import tabulate

rows = [it | {"tags": " ".join(it["tags"])} for it in records(10_000)]
for style in "plain", "github", "grid", "rst", "html", "latex":
    print(tabulate(rows, headers="keys", tablefmt=style, floatfmt=".1f"))
