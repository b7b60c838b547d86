"""Trace functions."""

import cProfile
import itertools
import pstats
import sys
import unittest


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


class Profiles(unittest.TestCase):
    def test_counts_and_times(self):
        def countdown(number):
            return number and countdown(number - 1)

        profile = cProfile.Profile(itertools.count().__next__, 1.0, builtins=False)
        profile.runcall(countdown, 2)
        result = pstats.Stats(profile).get_stats_profile().func_profiles["countdown"]
        self.assertEqual((result.ncalls, result.cumtime), ("3/1", 5))
