"""Hot code gives the results that cold code does, whatever changes under it."""

import array
import gc
import math
import signal
import sys
import traceback
import unittest
import weakref

HOT = 3000
SCALE = 1


class Box:
    def __init__(self, value):
        self.value = value


def heat(function, *arguments):
    for _ in range(HOT):
        result = function(*arguments)
    return result


class NumberTests(unittest.TestCase):
    EDGES = [0, 1, -1, 2, 7, -7, 63, 64, 2**31, -(2**31), 2**53 + 1, 2**62 - 1, -(2**62), 2**62, 2**80]
    FLOATS = [0.0, -0.0, 1.5, -2.25, 1e-300, 1e300, math.inf, math.nan]

    def outcome(self, function, *arguments):
        try:
            return repr(function(*arguments))
        except (ArithmeticError, ValueError, TypeError) as error:
            return repr(error)

    def check(self, expression, warm, others):
        cold = compile(expression, "<cold>", "eval")
        for left in others:
            hot = eval(f"lambda a, b: {expression}")
            for _ in range(HOT // 2):
                hot(*warm)
            for right in others:
                if ("<<" in expression or "**" in expression) and abs(right) > 64:
                    continue
                expected = self.outcome(eval, cold.replace(), {"a": left, "b": right, "math": math})
                self.assertEqual(self.outcome(hot, left, right), expected, (expression, left, right))

    def test_integers(self):
        for operator in "+ - * // % / & | ^ << >> < <= == != > >=".split():
            self.check(f"a {operator} b", (9, 4), self.EDGES)
        for expression in ["a // 4", "a % 8", "a % 10", "a * -3", "a - 5", "a >> 3", "a << 3", "-a", "~a", "a ** 2"]:
            self.check(expression, (9, 4), self.EDGES)
        for expression in ["abs(a)", "min(a, b)", "max(a, b)", "float(a)", "not a"]:
            self.check(expression, (9, 4), self.EDGES)

    def test_floats(self):
        for expression in [f"a {operator} b" for operator in "+ - * / // % ** < <= == != > >=".split()]:
            self.check(expression, (2.5, 1.25), self.FLOATS)
            self.check(expression, (2, 1.25), [2**53 + 1, float(2**53), 3, 0])
        for expression in ["-a", "abs(a)", "int(a)", "min(a, b)", "max(a, b)", "math.sqrt(a)", "math.log(a)", "not a"]:
            self.check(expression, (2.5, 1.25), self.FLOATS)

    def test_a_float_without_a_tag_has_one_identity(self):
        def pair(a, b):
            difference = a - b
            return [difference, difference]

        heat(pair, 2.0, 1.0)
        for _ in range(HOT):
            first, second = pair(math.inf, math.inf)
            self.assertIs(first, second)

    def test_accumulator_changes_type(self):
        total = 0
        for number in range(HOT):
            total += 2**60 if number == 2000 else number
            total = total * 8 if number == 2001 else total
        self.assertEqual(total, (sum(range(2002)) - 2000 + 2**60) * 8 + sum(range(2002, HOT)))


class ContainerTests(unittest.TestCase):
    def test_indices(self):
        for items in [1, 2, 3], (1, 2, 3), b"\1\2\3", bytearray(b"\1\2\3"), array.array("i", [1, 2, 3]):
            get = eval("lambda items, index: items[index]")
            heat(get, items, 1)
            self.assertEqual([get(items, index) for index in (0, 2, -1, -3)], [1, 3, 3, 1])
            for index in 3, -4, 2**61, -(2**62):
                self.assertRaises(IndexError, get, items, index)

    def test_packed_items_are_checked(self):
        def put(items, value):
            items[0] = value

        items = bytearray(1)
        heat(put, items, 255)
        self.assertRaises(ValueError, put, items, 256)
        self.assertEqual(items, b"\xff")

    def test_list_changes_while_it_is_iterated(self):
        items, seen = list(range(HOT)), 0
        for index, item in enumerate(items):
            seen += item
            if index == 2000:
                del items[2002:]
        self.assertEqual(seen, sum(range(2002)))

    def test_appending_to_text_leaves_copies_alone(self):
        text, copies = "", []
        for number in range(HOT):
            copy = text
            text += "x"
            if number % 1000 == 999:
                copies.append(len(copy))
        self.assertEqual(copies, [999, 1999, 2999])


class LifetimeTests(unittest.TestCase):
    def test_objects_die_in_order(self):
        log = []

        class Noisy(Box):
            def __del__(self):
                log.append(self.value)

        def turn(holder):
            first = Noisy("first")
            holder.value = Noisy("held")
            borrowed = holder.value
            holder.value = None
            log.append("emptied")
            del borrowed
            first = None
            log.append(Noisy("temporary").value + "!")
            return first

        heat(turn, Box(None))
        self.assertEqual(log, ["emptied", "held", "first", "temporary", "temporary!"] * HOT)

    def test_counts_are_balanced(self):
        def shuffle(item, box):
            box.value = (item, [item], {1: item})
            left, right, _ = box.value
            for each in right:
                left = each if left is item else None
            box.value = None
            return left

        item = Box(None)
        before = sys.getrefcount(item)
        heat(shuffle, item, Box(None))
        self.assertEqual(sys.getrefcount(item), before)

    def test_compiled_code_keeps_nothing_alive(self):
        names = {}
        exec("class Kind:\n def get(self): return 1\nthing = Kind()\ndef use(): return thing.get()", names)
        heat(names["use"])
        watcher = weakref.ref(names["thing"])
        names["thing"] = None
        self.assertIsNone(watcher())
        watcher = weakref.ref(names["Kind"])
        del names
        gc.collect()
        self.assertIsNone(watcher())


class InvalidationTests(unittest.TestCase):
    def test_global_rebound_by_a_callee(self):
        def rebind(number):
            if number == 2000:
                globals()["SCALE"] = 2

        self.addCleanup(globals().update, SCALE=1)
        total = 0
        for number in range(HOT):
            rebind(number)
            total += SCALE
        self.assertEqual(total, 4000)

    def test_inlined_method_replaced(self):
        class Counter:
            def step(self, by=1):
                return by

        counter, total = Counter(), 0
        for number in range(2 * HOT):
            if number == 2000:
                Counter.step.__defaults__ = (2,)
            if number == 4000:
                Counter.step = lambda self: 3
            total += counter.step()
        self.assertEqual(total, 2000 * (1 + 2 + 3))


class FrameTests(unittest.TestCase):
    def test_a_frame_that_is_sampled_as_it_starts_outlives_its_call(self):
        def echo(number):
            return number

        def sample(_, frame):
            if frame.f_code is echo.__code__:
                samples.append((frame, frame.f_locals["number"]))

        samples = []
        heat(echo, 0)
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, sample))
        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
        while len(samples) < 10:
            sum(map(echo, range(100_000)))
        signal.setitimer(signal.ITIMER_REAL, 0)
        for frame, number in samples:
            self.assertEqual(dict(frame.f_locals), {"number": number})

    def test_inlined_frames_can_be_seen(self):
        def inner(probe, x):
            half = x / 2
            return probe(half)

        def outer(probe, x):
            return inner(probe, x + 1)

        def look(_):
            frame = sys._getframe(1)
            return frame.f_code.co_name, frame.f_locals["half"], frame.f_back.f_code.co_name

        heat(outer, float, 4)
        self.assertEqual(outer(look, 4), ("inner", 2.5, "outer"))

    def test_traceback_through_an_inlined_constructor(self):
        class Ratio:
            def __init__(self, top, bottom):
                self.value = top // bottom

        def make(bottom):
            return Ratio(6, bottom).value

        self.assertEqual(heat(make, 2), 3)
        try:
            make(0)
        except ZeroDivisionError as error:
            names = [entry.name for entry in traceback.extract_tb(error.__traceback__)]
        self.assertEqual(names[1:], ["make", "__init__"])

    def test_variable_written_from_a_callee(self):
        def poke(number):
            if number == 2000:
                sys._getframe(1).f_locals["step"] = 10

        step, total = 1, 0
        for number in range(HOT):
            poke(number)
            total += step
        self.assertEqual(total, 2000 + 10 * 1000)

    def test_recursion_limit(self):
        def descend(depth):
            return descend(depth - 1) + 1 if depth else 0

        self.assertEqual(heat(descend, 5), 5)
        self.assertRaises(RecursionError, descend, -1)
        self.addCleanup(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(400_000)
        self.assertEqual(descend(300_000), 300_000)

    def test_generators_keep_their_variables(self):
        def swapping(a, b):
            while True:
                a, b = b, a
                if (yield a) is not None:
                    return b

        def relay():
            return (yield from swapping([1], 2.5))

        generator = relay()
        self.assertEqual([next(generator) for _ in range(HOT)][-2:], [2.5, [1]])
        with self.assertRaises(StopIteration) as stop:
            generator.send("stop")
        self.assertEqual(stop.exception.value, 2.5)
