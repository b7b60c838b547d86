"""The register code: where it keeps values, and that its handlers use no stack."""

import sys
import threading
import unittest

COUNTER = 0


class Point:
    def __init__(self, x):
        self.x = x

    def get(self):
        return self.x

    @property
    def double(self):
        return 2 * self.x

    def __getitem__(self, index):
        return self.x

    def __add__(self, other):
        return other


def relay(items):
    yield from (item for item in items)


def every_instruction(passes):
    global COUNTER
    point, items, pair, table, shared = Point(1), [1, 2], (1, 2), {1: 2}, 0
    read = lambda: shared
    for i in range(passes):
        x, one = i * 0.5, 1
        copy = items
        _ = i + 1, i - 1, i * 3, i & 1, i | 1, i ^ 1, i // 2, i % 2, i >> 1, i << 1, i / 2, -i, not i
        _ = i + one, i - one, i * one, i & one, i | one, i ^ one, i // one, i % one, i >> one, i << one, i / one
        _ = x + 1.0, x - 1.0, x * 2.0, x / 2.0, x + x, x - x, x * x, 1.0 / (x + 1.0), "a" + str(one), point + 1
        _ = i < 1, i <= 1, i == 1, i != 1, i > 1, i >= 1, i < one, i <= one, i == one, i != one, i > one, i >= one
        _ = x < 1.0, x <= 1.0, x == 1.0, x != 1.0, x > 1.0, x >= 1.0, x < x, x <= x, x == x, x != x, x > x, x >= x
        _ = items[0], items[one], pair[0], pair[one], table[1], point[0], point.x, point.double, point.get()
        _ = point is None, point is copy, 1 in table, items[:1], [*pair], len(items), Point(i), read()
        items[0] = items[one] = point.x = table[1] = COUNTER = shared = 1
        items[0] = point.x = copy
        items[0] = point.x = 1
        first, second = pair
        if first and copy and second == 2 and bool(i) is not None:
            del copy
        _ = [item for item in items], [item for item in pair], [item for item in relay(table)]
        try:
            raise KeyError
        except KeyError:
            pass
    return i


class InterpreterTests(unittest.TestCase):
    def test_handlers_use_no_stack(self):
        # Even a return address left behind on each pass would take more than the thread has.
        results = []
        self.addCleanup(threading.stack_size, threading.stack_size(256 << 10))
        thread = threading.Thread(target=lambda: results.append(every_instruction(40_000)))
        thread.start()
        thread.join()
        self.assertEqual(results, [39_999])

    def test_operand_is_read_before_its_variable_changes(self):
        x = 1
        self.assertEqual(x + (x := 10) + x, 21)
        x, y = 1, 2
        x, y = y, x
        self.assertEqual((x, y), (2, 1))

    def test_operand_is_read_before_a_callee_rewrites_its_variable(self):
        def rewrite():
            sys._getframe(1).f_locals["x"] = 100
            return 0

        x = 1
        self.assertEqual((x + rewrite(), x), (1, 100))
        x = 1
        self.assertEqual([x, rewrite(), x], [1, 0, 100])

    def test_a_frame_object_releases_its_last_variable_first(self):
        class Tracked(int):
            def __del__(self):
                order.append(int(self))

        def own_frame():
            _first, _second, _third = Tracked(1), Tracked(2), Tracked(3)
            return sys._getframe()

        order = []
        own_frame()
        kept = own_frame()
        kept.clear()
        self.assertEqual(order, [3, 2, 1] * 2)

    def test_global_under_a_key_that_equals_its_name(self):
        class Name:
            def __hash__(self):
                return hash("answer")

            def __eq__(self, other):
                return other == "answer"

        self.assertEqual(eval("(lambda: answer)()", {Name(): 42}), 42)
