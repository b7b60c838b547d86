import decimal
import math
import pickle
import random
import unittest
from decimal import Context, Decimal, localcontext
from fractions import Fraction


def signals(context):
    return sorted(signal.__name__ for signal, is_set in context.flags.items() if is_set)


class ArithmeticTest(unittest.TestCase):
    def test_long_coefficients_agree_with_integers(self):
        chooser, exact = random.Random(1), Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX)
        for digits in [*[1, 18, 19, 20, 37, 38, 39, 57, 58, 200] * 20, 1500, 24_000]:
            x, y = (
                chooser.choice([10**size - 1, chooser.randrange(10**size) + 1]) for size in (digits, digits // 2 + 1)
            )
            self.assertTrue(int(exact.subtract(y, x)) == y - x and int(exact.add(x, y)) == x + y, digits)
            self.assertTrue(int(exact.multiply(x, y)) == x * y, digits)
            self.assertTrue(tuple(map(int, exact.divmod(x, y))) == divmod(x, y), digits)
            self.assertEqual(hash(Decimal(x)), hash(x))

    def test_quotients_are_rounded_once(self):
        chooser = random.Random(2)
        for _ in range(500):
            x, y = (chooser.randrange(1, 10 ** chooser.randint(1, 60)) for _ in range(2))
            precision = chooser.randint(1, 50)
            for rounding, to_integer in [("ROUND_HALF_EVEN", round), ("ROUND_UP", math.ceil), ("ROUND_DOWN", int)]:
                unit = Fraction(10) ** (Context(200).divide(x, y).adjusted() - precision + 1)
                self.assertEqual(Context(precision, rounding).divide(x, y), to_integer(Fraction(x, y) / unit) * unit)

    def test_results_and_signals(self):
        for operation, operands, result, raised in [
            ("add", ["1E+90", "-1E-90"], "1.0000E+90", ["Inexact", "Rounded"]),
            ("multiply", ["9E+99", "10"], "Infinity", ["Inexact", "Overflow", "Rounded"]),
            ("divide", ["1E-99", "300"], "3.3E-102", ["Inexact", "Rounded", "Subnormal", "Underflow"]),
            ("divide", ["2.40", "2"], "1.20", []),
            ("divide_int", ["1E+9", "1"], "NaN", ["InvalidOperation"]),
            ("remainder_near", ["10", "6"], "-2", []),
            ("quantize", ["2.675", "0.01"], "2.68", ["Inexact", "Rounded"]),
            ("power", ["1.10", "2"], "1.2100", []),
            ("power", ["4", "0.5"], "2.0000", ["Inexact", "Rounded"]),
            ("sqrt", ["0.0400"], "0.20", []),
            ("log10", ["0.001"], "-3", []),
        ]:
            context = Context(5, Emin=-99, Emax=99, traps=[])
            self.assertEqual(str(getattr(context, operation)(*map(Decimal, operands))), result)
            self.assertEqual(signals(context), raised, operation)

    def test_transcendental_functions(self):
        context = Context(40)
        self.assertEqual(str(context.exp(1)), "2.718281828459045235360287471352662497757")
        self.assertEqual(str(context.ln(10)), "2.302585092994045684017991454684364207601")
        self.assertEqual(str(context.sqrt(2)), "1.414213562373095048801688724209698078570")
        self.assertEqual(context.plus(Context(600).ln(Context(600).exp(Decimal("-12.5")))), Decimal("-12.5"))

    def test_a_payload_with_no_room(self):
        self.assertEqual(str(Context(1, clamp=1).abs(Decimal("NaN"))), "NaN")

    def test_an_endless_result_is_refused(self):
        self.assertRaises(MemoryError, Context(decimal.MAX_PREC).divide, 1, 3)


class InterfaceTest(unittest.TestCase):
    def test_conversions(self):
        self.assertEqual(str(Decimal(" ١_٢.50e1\n")), "125.0")
        self.assertEqual(str(Decimal.from_float(0.1)), "0.1000000000000000055511151231257827021181583404541015625")
        self.assertEqual(
            (float(Decimal("0.1")), round(Decimal("2.5")), Decimal("1.25").as_integer_ratio()), (0.1, 2, (5, 4))
        )
        self.assertEqual(pickle.loads(pickle.dumps(Decimal("-sNaN12"))).as_tuple(), (1, (1, 2), "N"))
        self.assertEqual(pow(Decimal(10), 2, 7), 2)
        self.assertEqual(hash(Decimal("-0.375")), hash(-0.375))

    def test_formats(self):
        number = Decimal("-1234.565")
        for spec, text in [("012,.2f", "-0,001,234.56"), (".2e", "-1.23e+3"), ("*>12.0%", "****-123456%")]:
            self.assertEqual(format(number, spec), text)
        self.assertEqual(format(Decimal("-0.001"), "z.1f"), "0.0")

    def test_contexts(self):
        with localcontext(prec=3, traps=[decimal.Inexact]) as context:
            self.assertRaises(decimal.Inexact, lambda: Decimal(1) / 3)
            context.traps[decimal.Inexact] = False
            self.assertEqual(str(Decimal(1) / 3), "0.333")
        self.assertEqual(decimal.getcontext().prec, 28)


if __name__ == "__main__":
    unittest.main()
