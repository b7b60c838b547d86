"""sqlite3."""

import atexit
import sqlite3
from collections.abc import Callable

ROWS = [(number, f"name {number}", number / 7, bytes(number % 40)) for number in range(5000)]

database = sqlite3.connect(":memory:")
atexit.register(database.close)
database.executescript("create table t(id integer primary key, name, score, data); create table scratch(a, b, c, d)")
database.executemany("insert into t values (?, ?, ?, ?)", ROWS)
database.commit()
database.create_function("twice", 1, lambda number: 2 * number)


def insert(count: int) -> None:
    database.executemany("insert into scratch values (?, ?, ?, ?)", ROWS[:count])
    database.rollback()


def update() -> None:
    with database:
        database.execute("update t set score = :score where id = :id", {"score": 1.5, "id": 7})


def named_rows() -> list[str]:
    cursor = database.cursor()
    cursor.row_factory = sqlite3.Row
    return [row["name"] for row in cursor.execute("select * from t")]


CALLS: dict[str, Callable[[], object]] = {
    "sqlite3 connect and close": lambda: sqlite3.connect(":memory:").close(),
    "sqlite3 select 1 row": lambda: database.execute("select * from t where id = ?", (42,)).fetchone(),
    "sqlite3 select 5000 rows": lambda: database.execute("select * from t").fetchall(),
    "sqlite3 select 5000 Rows": named_rows,
    "sqlite3 insert 10 rows": lambda: insert(10),
    "sqlite3 insert 5000 rows": lambda: insert(5000),
    "sqlite3 update and commit": update,
    "sqlite3 call a function 5000 times": lambda: database.execute("select sum(twice(id)) from t").fetchone(),
    "sqlite3 sort 5000 rows": lambda: database.execute("select name from t order by name desc limit 1").fetchone(),
}
