import sqlite3
import unittest
from contextlib import closing


class Dumps(unittest.TestCase):
    def test_quotes_in_names_are_escaped(self):
        with closing(sqlite3.connect(":memory:")) as original, closing(sqlite3.connect(":memory:")) as copy:
            original.executescript("""create table "it's"("o'clock"); insert into "it's" values ('a''b')""")
            copy.executescript("\n".join(original.iterdump()))
            self.assertEqual(copy.execute('select * from "it\'s"').fetchall(), [("a'b",)])


if __name__ == "__main__":
    unittest.main()
