"""The native datetime against the library's Python version."""

import _datetime
import _pydatetime
import os
import pickle
import random
import time
import unittest
import unittest.mock


class Agreement(unittest.TestCase):
    def agree(self, function):
        def outcome(module):
            try:
                return repr(function(module)).replace("_pydatetime", "datetime")
            except (ValueError, OverflowError) as error:
                return type(error)

        self.assertEqual(outcome(_datetime), outcome(_pydatetime))

    def test_the_calendar(self):
        def describe(module):
            day = module.date.fromordinal(ordinal)
            return (
                day,
                day.toordinal(),
                tuple(day.isocalendar()),
                day.timetuple(),
                day.fromisocalendar(*day.isocalendar()),
                day.ctime(),
            )

        choose = random.Random(1)
        for ordinal in [1, 59, 60, 146_097, 3_652_059, *(choose.randrange(1, 3_652_060) for _ in range(300))]:
            with self.subTest(ordinal):
                self.agree(describe)

    def test_arithmetic_rounds_half_to_even(self):
        def calculate(module):
            delta = module.timedelta(microseconds=count)
            return (
                delta * factor,
                delta / factor,
                delta // 7,
                divmod(delta, module.timedelta(seconds=-3)),
                module.datetime(2000, 1, 1) + delta,
            )

        choose = random.Random(2)
        for _ in range(300):
            count, factor = (
                choose.randrange(-(10 ** choose.randrange(1, 19)), 10**6),
                choose.choice([2, -2, 0.5, -2.5, 1e-3, 7]),
            )
            with self.subTest(count=count, factor=factor):
                self.agree(calculate)

    def test_iso_formats(self):
        dates = ["2024-02-29", "20240229", "2020-W53-7", "2020W531", "2023-02-29", "2024-0229"]
        clocks = ["", "T24:00", " 0102", "T01:02:03.1234567Z", "T01:02:03,5-05:30", "T1", "T01:60"]
        for text in (date + clock for date in dates for clock in clocks):
            with self.subTest(text):
                self.agree(lambda module, text=text: module.datetime.fromisoformat(text).isoformat())

    def test_local_times_around_a_change_of_offset(self):
        def describe(module):
            moment = module.datetime.fromtimestamp(instant)
            later = moment + module.timedelta(hours=1)
            return moment, moment.timestamp(), moment.astimezone(), later.timestamp(), later.replace(fold=1).timestamp()

        self.addCleanup(time.tzset)
        with unittest.mock.patch.dict(os.environ, TZ="EST5EDT,M3.2.0,M11.1.0"):
            time.tzset()
            for instant in (change + step * 1800 for change in (1_710_054_000, 1_730_613_600) for step in range(-4, 5)):
                with self.subTest(instant):
                    self.agree(describe)

    def test_pickles_keep_the_fold_and_the_zone(self):
        moment = _datetime.datetime(
            2024, 11, 3, 1, 30, 0, 5, _datetime.timezone(_datetime.timedelta(hours=2), "X"), fold=1
        )
        for value in moment, moment.timetz(), moment.date():
            self.assertEqual(repr(pickle.loads(pickle.dumps(value))), repr(value))


if __name__ == "__main__":
    unittest.main()
