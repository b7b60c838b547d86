"""Trace and profile functions, sys.monitoring, pdb and cProfile."""

import contextlib
import cProfile
import dis
import io
import itertools
import pdb
import pstats
import sys
import threading
import unittest

EVENTS = sys.monitoring.events
TOOL = 4


def events_of(function, *arguments):
    events = []

    def tracer(frame, event, _):
        events.append((event, frame.f_lineno - frame.f_code.co_firstlineno))
        return tracer

    sys.settrace(tracer)
    try:
        function(*arguments)
    finally:
        sys.settrace(None)
    return events


def lines_of(function, *arguments):
    return [line for event, line in events_of(function, *arguments) if event == "line"]


class TracingTests(unittest.TestCase):
    def test_lines_that_do_nothing(self):
        def idle(flag):
            if flag:
                pass
            else:
                pass
            return flag

        self.assertEqual(lines_of(idle, True), [1, 2, 5])
        self.assertEqual(lines_of(idle, False), [1, 4, 5])

    def test_hot_loop_and_exception(self):
        def divide(numbers):
            for number in numbers:
                try:
                    1 // number
                except ZeroDivisionError:
                    continue

        divide([1] * 5000)
        self.assertEqual(lines_of(divide, [1, 0]), [1, 2, 3, 1, 2, 3, 4, 5, 1])
        self.assertIn(("exception", 3), events_of(divide, [0]))

    def test_generator(self):
        def twice():
            yield 1
            yield 2

        expected = [("call", 0), ("line", 1), ("return", 1), ("call", 1), ("line", 2), ("return", 2)]
        self.assertEqual(events_of(list, twice()), [*expected, ("call", 2), ("return", 2)])

    def test_opcodes(self):
        def add(number):
            total = number + 1
            return total

        def tracer(frame, event, _):
            frame.f_trace_opcodes = True
            if event == "opcode":
                offsets.append(frame.f_lasti)
            return tracer

        offsets = []
        sys.settrace(tracer)
        add(1)
        sys.settrace(None)
        self.assertEqual(offsets, [instruction.offset for instruction in dis.get_instructions(add)][1:])

    def test_end_of_iteration(self):
        def empty():
            return 1
            yield

        def drain(iterator):
            for _ in iterator:
                pass

        self.assertIn(("exception", 1), events_of(drain, empty()))
        self.assertNotIn(("exception", 1), events_of(drain, iter([])))


class RunningFrames(unittest.TestCase):
    """Tracing starts inside an instruction of a hot loop."""

    def test_each_kind_of_instruction(self):
        class Switch:
            countdown = 0

            def fire(self, *_):
                self.countdown -= 1
                if self.countdown == 0:
                    sys.settrace(lambda *_: None)
                    sys._getframe(1).f_trace = tracer
                return True

            __call__ = __add__ = __getitem__ = __bool__ = __lt__ = __next__ = fire
            attribute = property(fire)

            def __iter__(self):
                return self

        def tracer(frame, event, _):
            lines.append(frame.f_lineno - frame.f_code.co_firstlineno)
            return tracer

        def work(switch):
            total = 0
            while switch.countdown > 0:
                switch()
                stored = switch + 1
                total, stored = total + stored, switch[0]
                if switch:
                    pass
                if switch < 1:
                    total += max(stored, switch.attribute)
                for stored in switch:
                    total += stored
                    break
            return total

        for index, line in enumerate([3, 4, 5, 6, 8, 9, 10]):
            with self.subTest(line=line):
                switch, lines = Switch(), []
                switch.countdown = 7 * 1500 + index + 1
                total = work(switch)
                sys.settrace(None)
                self.assertEqual((total, lines), (3 * 1501, [*range(line + 1, 13), 2, 13, 13]))

    def test_suspended_generator(self):
        def counter():
            for number in itertools.count():
                yield number

        numbers = counter()
        self.assertEqual(sum(itertools.islice(numbers, 2000)), 1999000)
        self.assertEqual(lines_of(next, numbers), [1, 2])
        self.assertEqual(sum(itertools.islice(numbers, 2000)), 6001000)

    def test_chain_of_generators(self):
        def inner():
            yield
            sys.setprofile(lambda frame, event, _: event == "return" and names.append(frame.f_code.co_name))
            yield

        def outer():
            yield from inner()

        names, chain = [], outer()
        next(chain)
        next(chain)
        sys.setprofile(None)
        self.assertEqual(names, ["inner", "outer"])


class Jumps(unittest.TestCase):
    def jump(self, function, source, destination):
        def tracer(frame, event, _):
            first = function.__code__.co_firstlineno
            if event == "line" and frame.f_lineno == first + source and not done:
                done.append(True)
                frame.f_lineno = first + destination
            return tracer

        done, log = [], []
        self.addCleanup(sys.settrace, None)
        sys.settrace(tracer)
        function(log)
        sys.settrace(None)
        return log

    def test_out_of_a_loop_and_a_handler(self):
        def work(log):
            for _ in "ab":
                try:
                    raise KeyError
                except KeyError:
                    log.append("handler")
            log.append(sys.exception())

        self.assertEqual(self.jump(work, 5, 6), [None])

    def test_unbound_variables(self):
        def work(log):
            skipped = 1
            log.append(skipped)

        with self.assertWarnsRegex(RuntimeWarning, "assigning None to 1 unbound local$"):
            self.assertEqual(self.jump(work, 1, 2), [None])

    def test_refusals(self):
        def work(log):
            log.append(1)
            for item in log:
                print(item)

        for line, message in [(3, "into the body of a for loop"), (9, "comes after"), (-1, "comes before")]:
            with self.subTest(line), self.assertRaisesRegex(ValueError, message):
                self.jump(work, 1, line)


class Monitoring(unittest.TestCase):
    def setUp(self):
        sys.monitoring.use_tool_id(TOOL, "test")
        self.addCleanup(sys.monitoring.free_tool_id, TOOL)

    def record(self, event, answer=None):
        records = []
        sys.monitoring.register_callback(TOOL, event, lambda *details: records.append(details) or answer)
        return records

    def test_disabling_lines_of_hot_code(self):
        def total(count):
            result = 0
            for number in range(count):
                result += number
            return result

        total(5000)
        records = self.record(EVENTS.LINE, sys.monitoring.DISABLE)
        sys.monitoring.set_local_events(TOOL, total.__code__, EVENTS.LINE)
        self.assertEqual([total(100), total(100)], [4950, 4950])
        sys.monitoring.restart_events()
        total(0)
        lines = [line - total.__code__.co_firstlineno for _, line in records]
        self.assertEqual(lines, [1, 2, 3, 2, 4, 1, 2, 4])

    def test_branches(self):
        def pick(items):
            for item in items:
                if item:
                    items = None

        left, right = self.record(EVENTS.BRANCH_LEFT), self.record(EVENTS.BRANCH_RIGHT)
        sys.monitoring.set_local_events(TOOL, pick.__code__, EVENTS.BRANCH_LEFT | EVENTS.BRANCH_RIGHT)
        pick([0, 1])
        branches = list(pick.__code__.co_branches())
        self.assertEqual({record[1:] for record in left}, {(source, to) for source, to, _ in branches})
        self.assertEqual({record[1:] for record in right}, {(source, to) for source, _, to in branches})

    def test_new_thread(self):
        def work():
            pass

        records = self.record(EVENTS.PY_START)
        sys.monitoring.set_events(TOOL, EVENTS.PY_START)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        self.assertIn((work.__code__, 0), records)

    def test_debugger_stops_in_hot_loop(self):
        def work(debugger):
            total = 0
            for number in range(6000):
                total += number
                if number == 3000:
                    debugger.set_trace()
            return total

        commands, output = io.StringIO("p total\n!total = 0\ncontinue\n"), io.StringIO()
        debugger = pdb.Pdb(stdin=commands, stdout=output, nosigint=True, readrc=False, backend="monitoring")
        self.assertEqual(work(debugger), sum(range(3001, 6000)))
        self.assertIn("-> debugger.set_trace()\n(Pdb) 4501500", output.getvalue())


class Profiles(unittest.TestCase):
    def test_events_of_builtins(self):
        def work():
            [].append(len(""))
            with suppressed:
                abs(None)

        events, suppressed = [], contextlib.suppress(TypeError)
        sys.setprofile(lambda frame, event, called: frame.f_code is work.__code__ and events.append((event, called)))
        work()
        sys.setprofile(None)
        self.assertEqual(
            [f"{event} {called.__name__}" for event, called in events[1:-1]],
            ["c_call len", "c_return len", "c_call append", "c_return append", "c_call abs", "c_exception abs"],
        )

    def test_counts_of_hot_code(self):
        def size(text):
            return len(text)

        def work():
            return sum(size(text.upper()) for text in "ab" * 1000)

        work()
        with cProfile.Profile() as profile:
            work()
        counts = {name: figures[0] for (_, _, name), figures in pstats.Stats(profile).stats.items()}
        names = ["size", "<built-in method builtins.len>", "<method 'upper' of 'str' objects>"]
        self.assertEqual([counts[name] for name in names], [2000] * 3)

    def test_counts_and_times(self):
        def countdown(number):
            return number and countdown(number - 1)

        profile = cProfile.Profile(itertools.count().__next__, 1.0, builtins=False)
        profile.runcall(countdown, 2)
        result = pstats.Stats(profile).get_stats_profile().func_profiles["countdown"]
        self.assertEqual((result.ncalls, result.cumtime), ("3/1", 5))
