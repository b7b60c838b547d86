import asyncio
import contextlib
import io
import math
import operator
import pickle
import random
import unittest
import unittest.mock


class Reductions(unittest.TestCase):
    def test_sum_changes_arithmetic_as_the_items_do(self):
        self.assertEqual(sum([2**62, 2**62, True, 2**70, -(2**70)]), 2**63 + 1)
        self.assertEqual(sum([1, 0.5, 2, 1j, 0.25]), 3.75 + 1j)
        self.assertEqual(sum([[1], [2]], []), [1, 2])
        self.assertRaisesRegex(TypeError, "can't sum bytearray", sum, [], bytearray())

    def test_sum_of_floats_is_compensated(self):
        self.assertEqual(sum([1.0, 1e100, 1.0, -1e100]), 2.0)
        self.assertEqual(sum([0.1j] * 10), 1j)
        self.assertEqual(sum([math.inf, 1.0]), math.inf)
        self.assertEqual(repr(sum([-0.0], -0.0)), "-0.0")

    def test_min_and_max_keep_the_first_of_equals(self):
        self.assertEqual([repr(pick(1, 1.0)) for pick in (min, max)], ["1", "1"])
        self.assertEqual((min("bb", "a", "c", key=len), max(["a", "bb", "cc"], key=len)), ("a", "bb"))
        self.assertEqual(max([], default=7, key=None), 7)
        self.assertRaises(TypeError, max, 1, 2, default=0)

    def test_divmod_and_round_agree_with_the_methods(self):
        choose = random.Random(1)
        for _ in range(500):
            a, b = choose.randrange(-(2**62), 2**62), choose.choice([-1, 1]) * choose.randrange(1, 1000)
            self.assertEqual(divmod(a, b), (a // b, a % b))
            self.assertEqual(round(b / 2), (b / 2).__round__())


class Arguments(unittest.TestCase):
    def test_very_many_arguments_with_a_keyword(self):
        for count in 2**18 - 2, 2**18 - 1, 2**19 + 3:
            self.assertEqual(min(*range(count), key=operator.neg), count - 1)


class Iterators(unittest.TestCase):
    def test_strict_names_the_uneven_argument(self):
        self.assertRaisesRegex(
            ValueError, r"zip\(\) argument 3 is shorter than arguments 1-2", list, zip("ab", "ab", "a", strict=True)
        )
        self.assertRaisesRegex(
            ValueError, r"map\(\) argument 2 is longer than argument 1", list, map(max, "a", "ab", strict=True)
        )

    def test_enumerate_counts_past_a_machine_word(self):
        self.assertEqual([count for count, _ in enumerate("abc", 2**62 - 2)], [2**62 - 2, 2**62 - 1, 2**62])

    def test_tuples_that_are_kept_do_not_change(self):
        for make in lambda: enumerate("abc"), lambda: zip(range(3), "abc"):
            kept = [(pair, hash(pair)) for pair in make()]
            self.assertEqual([pair for pair, _ in kept], [(0, "a"), (1, "b"), (2, "c")])
            self.assertEqual(list(map(hash, make())), [hashed for _, hashed in kept])

    def test_pickling_keeps_the_position(self):
        for iterator in (
            enumerate("abc"),
            zip("abc", range(3), strict=True),
            map(str, "abc"),
            filter(None, [1, 0, 2, 3]),
        ):
            next(iterator)
            self.assertEqual(list(pickle.loads(pickle.dumps(iterator))), list(iterator))

    def test_anext_with_a_default(self):
        async def once():
            yield await asyncio.sleep(0, "item")

        async def main():
            items = aiter(once())
            return [await anext(items, "end"), await anext(items, "end")]

        self.assertEqual(asyncio.run(main()), ["item", "end"])


class Console(unittest.TestCase):
    def test_print_and_input(self):
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            unittest.mock.patch("sys.stdin", io.StringIO("one\ntwo")),
        ):
            print(1, "a", sep="-", end="!")
            self.assertEqual([input("? "), input()], ["one", "two"])
            self.assertRaises(EOFError, input)
        self.assertEqual(out.getvalue(), "1-a!? ")


class Namespaces(unittest.TestCase):
    def test_eval_does_not_ask_a_dict_subclass_for_builtins(self):
        class Lengths(dict):
            def __missing__(self, key):
                return len(key)

        names = Lengths()
        self.assertEqual(eval("four + seven", names), 9)
        self.assertIsInstance(names["__builtins__"], dict)


if __name__ == "__main__":
    unittest.main()
