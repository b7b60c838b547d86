"""Prints every digit of what the functions of `math` give for seeded floats."""

import math
import random
import sys

UNARY = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan
    tanh""".split()
BINARY = "atan2 fmod hypot log pow remainder".split()
generator = random.Random(1)

for _ in range(int(sys.argv[1])):
    name, count = generator.choice([*((name, 1) for name in UNARY), *((name, 2) for name in BINARY)])
    arguments = [generator.uniform(-1, 1) * 10 ** generator.choice([-5, 0, 0, 1, 2, 30]) for _ in range(count)]
    try:
        print(name, arguments, getattr(math, name)(*arguments))
    except (ValueError, OverflowError) as error:
        print(name, arguments, type(error).__name__)
