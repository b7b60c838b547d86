"""Lays out tables and data for a terminal."""

from inputs import records
from rich.console import Console
from rich.table import Table

console = Console(width=100, force_terminal=True, color_system="256")
table = Table("Number", "Name", "Price", "Tags", title="Stock", row_styles=["", "dim"])
for row in records(1200):
    table.add_row(str(row["id"]), f"[bold]{row['name']}[/]", f"[green]{row['price']:.2f}", ", ".join(row["tags"]))
console.print(table)
console.print(records(300))
