"""Runs seeded operations under seeded contexts, and prints each result with the signals that it raised."""

import decimal
import random
import sys
from decimal import Context, Decimal

UNARY = """abs exp ln log10 logb logical_invert minus next_minus next_plus normalize number_class plus sqrt
    to_eng_string to_integral_exact to_integral_value to_sci_string create_decimal""".split()
BINARY = """add subtract multiply divide divide_int divmod remainder remainder_near power quantize compare
    compare_signal compare_total compare_total_mag max max_mag min min_mag next_toward rotate shift scaleb logical_and
    logical_xor same_quantum""".split()
ROUNDINGS = sorted(name for name in dir(decimal) if name.startswith("ROUND_"))
SPECIALS = [
    "0",
    "-0",
    "0E+7",
    "-0E-30",
    "1",
    "-1",
    "1.000",
    "10",
    "2",
    "0.5",
    "Inf",
    "-Inf",
    "NaN",
    "-NaN123",
    "sNaN45",
]
FORMAT_PARTS = [
    ["", "", "<", "*^", "0=", "é>"],
    ["", "", "+", " "],
    ["", "", "z"],
    ["", "", "", "#"],
    ["", "", "0"],
    ["", "7", "20"],
    ["", "", ",", "_"],
    ["", ".0", ".2", ".9", ".7_"],
    ["", *"eEfFgGn%"],
]


def number(chooser):
    if chooser.random() < 0.15:
        return Decimal(chooser.choice(SPECIALS))
    length = chooser.choice([1, 1, 2, 3, 9, 18, 19, 20, 28, 37, 38, 39, 57, 58, 130])
    digits = "".join(chooser.choices(chooser.choice(["0123456789", "0123456789", "09", "01", "9", "500"]), k=length))
    exponent = chooser.choice([0, 0, -2, -length, 1 - length, chooser.randint(-45, 45), chooser.randint(-300, 300)])
    return Decimal(f"{chooser.choice(['', '', '-'])}{digits}E{exponent}")


def outcome(context, function, *arguments):
    try:
        result = repr(function(*arguments))
    except (ArithmeticError, ValueError, TypeError) as error:
        result = type(error).__name__
    return result, sorted(signal.__name__ for signal, is_set in context.flags.items() if is_set)


def conversions(x, y):
    return x == y, x < y, float(x), int(x), round(x), hash(x), x.as_integer_ratio(), x.as_tuple(), Decimal(float(y))


for seed in range(int(sys.argv[1])):
    chooser = random.Random(seed)
    limit = chooser.choice([9, 99, 999999, 999999, decimal.MAX_EMAX])
    precision = chooser.choice([1, 3, 9, 19, 28, 28, 38, 50, 120])
    clamp = int(precision <= limit and chooser.random() < 0.2)
    context = Context(precision, chooser.choice(ROUNDINGS), -limit, limit, clamp=clamp, traps=[])
    decimal.setcontext(context)
    x, y, z = (number(chooser) for _ in range(3))
    spec = "".join(map(chooser.choice, FORMAT_PARTS))
    unary, binary = chooser.choice(UNARY), chooser.choice(BINARY)
    name, function, *arguments = chooser.choice(
        [
            *[(unary, getattr(context, unary), x)] * 3,
            *[(binary, getattr(context, binary), x, y)] * 6,
            ("fma", context.fma, x, y, z),
            ("powmod", context.power, x, y, z),
            ("format", format, x, spec),
            ("conversions", conversions, x, y),
        ]
    )
    if name == "power":
        # CPython's powers are not always correctly rounded, least of all in the directed modes.
        context.rounding = decimal.ROUND_HALF_EVEN
    print(ascii((name, outcome(context, function, *arguments), arguments, precision, context.rounding, limit, clamp)))
