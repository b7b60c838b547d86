"""Wheels that use other parts of the C API: every type slot (wrapt), members and the lock (regex), Rust (orjson)."""

import collections
import dataclasses
import datetime
import gc
import operator
import threading
import unittest
import weakref

import coverage
import orjson
import regex
import simplejson._speedups
import wrapt._wrappers
import yaml

DATA = {"numbers": [0, -7, 2**40, 2**63 - 1, 1.5, -0.0, 1e300], "text": ["plain", "é€\U0001f40d"], "none": None}
Proxy = wrapt._wrappers.ObjectProxy


class Slots(unittest.TestCase):
    def test_operators_in_both_directions(self):
        names = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor lt le eq ne gt ge iadd ipow".split()
        for apply in (getattr(operator, name) for name in names):
            self.assertEqual([apply(Proxy(7), 3), apply(7, Proxy(3)), apply(Proxy(7), Proxy(3))], [apply(7, 3)] * 3)
        for apply in operator.neg, operator.invert, operator.index, abs, int, float, bool, hash, str:
            self.assertEqual(apply(Proxy(-7)), apply(-7))
        self.assertEqual((divmod(Proxy(7), 2), pow(Proxy(7), 2, 5)), ((3, 1), 4))

    def test_containers_and_attributes(self):
        items = [1, 2.5, 3]
        proxy = Proxy(items)
        proxy[0] = 2**40
        del proxy[-1]
        proxy.append(0.5)
        self.assertEqual((items, len(proxy), proxy[1:], 2.5 in proxy), ([2**40, 2.5, 0.5], 3, [2.5, 0.5], True))
        self.assertIsInstance(proxy, list)
        self.assertRaises(AttributeError, getattr, proxy, "missing")

    def test_a_subclass_calls_the_slots_that_it_overrides(self):
        class Doubling(Proxy):
            def __add__(self, other):
                return 2 * super().__add__(other)

        self.assertEqual((Doubling(3) + 1, 1 + Doubling(3)), (8, 4))
        Doubling.__neg__ = lambda self: "patched"
        self.assertEqual((-Doubling(3), -Proxy(3)), ("patched", -3))

    def test_descriptors_and_calls(self):
        @wrapt.decorator
        def traced(wrapped, instance, args, kwargs):
            return instance, wrapped(*args, **kwargs)

        class Owner:
            @traced
            def method(self, x, y=0):
                return x + y

        owner = Owner()
        self.assertEqual(owner.method(1, y=2.5), (owner, 3.5))

    def test_a_cycle_through_a_c_object_is_collected(self):
        proxy = Proxy([])
        proxy.append(proxy)
        reference = weakref.ref(proxy)
        del proxy
        gc.collect()
        self.assertIsNone(reference())


class Data(unittest.TestCase):
    def test_round_trips(self):
        codecs = [
            (orjson.dumps, orjson.loads),
            (simplejson.dumps, simplejson.loads),
            (
                lambda data: yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False),
                lambda text: yaml.load(text, yaml.CSafeLoader),
            ),
        ]
        for dump, load in codecs:
            self.assertEqual(repr(load(dump(DATA))), repr(DATA))

    def test_orjson_reads_objects_directly(self):
        plain = dataclasses.make_dataclass("Plain", ["x", "y"])(1000.5, [2**40])
        slotted = dataclasses.make_dataclass("Slotted", ["x", "y"], slots=True)(1000.5, 2**40)
        moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 4, datetime.UTC)
        self.assertEqual(
            orjson.loads(orjson.dumps([plain, slotted, moment, collections.Counter("aa")])),
            [{"x": 1000.5, "y": [2**40]}, {"x": 1000.5, "y": 2**40}, moment.isoformat(), {"a": 2}],
        )

    def test_regex_in_threads(self):
        pattern, found = regex.compile(r"(?<word>\p{L}+)"), []

        def search():
            found.append([(match["word"], match.pos) for match in pattern.finditer("é ab " * 500, concurrent=True)])

        threads = [threading.Thread(target=search) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(found, [[("é", 0), ("ab", 0)] * 500] * 3)


class Tracing(unittest.TestCase):
    def test_coverage_with_each_core(self):
        def odd_ones(numbers):
            for number in numbers:
                if number % 2:
                    yield number

        list(odd_ones(range(5000)))
        first = odd_ones.__code__.co_firstlineno
        for core, name in ("ctrace", "CTracer"), ("pytrace", "PyTracer"), ("sysmon", "SysMonitor"):
            with self.subTest(core):
                measurement = coverage.Coverage(data_file=None, config_file=False, include=__file__)
                measurement.set_option("run:core", core)
                with measurement.collect():
                    list(odd_ones([0, 2]))
                self.assertEqual(dict(measurement.sys_info())["core"], name)
                lines = {line - first for line in measurement.get_data().lines(__file__)}
                self.assertEqual(lines & {1, 2, 3}, {1, 2})


if __name__ == "__main__":
    unittest.main()
