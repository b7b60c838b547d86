"""sqlite3."""

import atexit
import sqlite3

from . import cases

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


def named_rows(count: int) -> list[str]:
    cursor = database.cursor()
    cursor.row_factory = sqlite3.Row
    return [row["name"] for row in cursor.execute("select * from t limit ?", [count])]


@cases()
def sqlite() -> None:
    sqlite3.connect(":memory:").close()
    database.execute("select * from t where id = ?", (42,)).fetchone()
    update()


@cases(n=(8, 500, 5000))
def sqlite_rows(n: int) -> None:
    database.execute("select * from t limit ?", [n]).fetchall()
    database.execute("select sum(twice(id)) from t where id < ?", [n]).fetchone()
    database.execute("select name from t where id < ? order by name desc", [n]).fetchone()
    named_rows(n)
    insert(n)
