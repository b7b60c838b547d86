import gc
import math
import os
import sqlite3
import sys
import tempfile
import threading
import time
import unittest
import warnings
import weakref

only_in_krait = unittest.skipUnless(hasattr(sys.implementation, "_krait"), "CPython crashes or deadlocks")


class Case(unittest.TestCase):
    def connect(self, path=":memory:", **options):
        connection = sqlite3.connect(path, **options)
        self.addCleanup(connection.close)
        return connection

    def setUp(self):
        self.connection = self.connect()

    def one(self, sql, *parameters):
        return self.connection.execute(sql, parameters).fetchone()[0]


class Values(Case):
    def test_each_kind_comes_back(self):
        for value in None, 0, -(2**63), 2**63 - 1, 1.5, 1e300, "", "a\0é𝄞", b"", b"\0\xff":
            self.assertEqual(repr(self.one("select ?", value)), repr(value))
        self.assertRaises(OverflowError, self.one, "select ?", 2**63)
        self.assertRaises(sqlite3.ProgrammingError, self.one, "select ?", object())

    def test_foreign_keys_start_off(self):
        self.assertEqual(self.one("pragma foreign_keys"), 0)

    def test_mathematical_functions(self):
        expected = {
            "sqrt(16)": 4.0,
            "sqrt('4')": 2.0,
            "sqrt('four')": None,
            "sqrt(-1)": None,
            "ceil(3)": 3,
            "floor(-1.5)": -2.0,
            "ln(0)": None,
            "log(100)": 2.0,
            "log(2, 8)": 3.0,
            "log(1, 8)": None,
            "mod(-7, 2)": -1.0,
            "power(2, 10)": 1024.0,
            "pi()": math.pi,
            "asinh(0.3)": math.asinh(0.3),
        }
        self.assertEqual(repr({call: self.one(f"select {call}") for call in expected}), repr(expected))

    def test_description_follows_the_schema(self):
        self.connection.execute("create table t(a)")
        self.connection.execute("select * from t")
        self.connection.execute("alter table t rename a to b")
        self.assertEqual(self.connection.execute("select * from t").description[0][0], "b")

    def test_one_query_in_nested_loops(self):
        sql = "select 1 union all select 2"
        pairs = [(a, b) for (a,) in self.connection.execute(sql) for (b,) in self.connection.execute(sql)]
        self.assertEqual(pairs, [(1, 1), (1, 2), (2, 1), (2, 2)])

    def test_blob_slices(self):
        self.connection.executescript("create table t(a); insert into t values (cast('abcdef' as blob))")
        with self.connection.blobopen("t", "a", 1) as blob:
            blob[1::2] = b"BDF"
            self.assertEqual((blob[::2], blob[-1], blob.read(3)), (b"ace", ord("F"), b"aBc"))


class Lifetimes(Case):
    @only_in_krait
    def test_closing_from_a_callback(self):
        self.connection.create_function("leave", 0, self.connection.close)
        with self.assertRaises(sqlite3.Error):
            self.connection.execute("select leave() union all select 2").fetchall()

    def test_a_hook_that_refers_to_its_connection_is_collected(self):
        class Connection(sqlite3.Connection):
            def note(self, sql):
                pass

        connection = Connection(":memory:")
        connection.set_trace_callback(connection.note)
        reference = weakref.ref(connection)
        with warnings.catch_warnings(action="ignore"):
            del connection
            gc.collect()
        self.assertIsNone(reference())

    def test_a_dropped_cursor_unlocks_the_file(self):
        path = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "db")
        reader, writer = self.connect(path), self.connect(path, timeout=0, autocommit=True)
        writer.executescript("pragma synchronous = off; create table t(a); insert into t values (1), (2), (3)")
        cursor = reader.execute("select * from t")
        with self.assertRaises(sqlite3.OperationalError) as caught:
            writer.execute("delete from t")
        self.assertEqual(caught.exception.sqlite_errorname, "SQLITE_BUSY")
        del cursor
        self.assertEqual(writer.execute("delete from t").rowcount, 3)

    @only_in_krait
    def test_threads_share_a_connection(self):
        connection = self.connect(check_same_thread=False, autocommit=True, cached_statements=0)
        connection.execute("create table t(a)")
        connection.create_function("slowly", 1, lambda value: time.sleep(0) or value)

        def work():
            for number in range(100):
                connection.execute("insert into t values (slowly(?))", (number,))
                connection.execute("select * from t")
                time.sleep(0)

        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(connection.execute("select count(*), sum(a) from t").fetchall(), [(400, 4 * 4950)])


if __name__ == "__main__":
    unittest.main()
