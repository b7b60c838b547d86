"""The subjects of measure/breadth.py.

A subject is a module of tables, and a table is a function that `@cases` marks. It is never called. Its leading
assignments are the set-up, and each statement after them is timed in a loop of its own, so it must be repeatable.
"""

from collections.abc import Callable, Iterable
from typing import Any

Table = Callable[..., None]
SIZES = 8, 1000, 10_000
TABLES: list[tuple[Table, dict[str, Iterable[Any]]]] = []


def cases(**choices: Iterable[Any]) -> Callable[[Table], None]:
    """Times a table with every combination of arguments. `n` is the size: a small one, a large one, ten times that."""
    return lambda table: TABLES.append((table, choices))
