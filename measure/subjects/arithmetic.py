"""int, float, complex, math, random, fractions and statistics."""

import cmath
import math
import random
import statistics
from fractions import Fraction

from . import SIZES, cases


@cases(bits=(20, 64, 200))
def integers(bits: int) -> None:
    a, b = random.Random(1).getrandbits(bits) | 1 << bits - 1, random.Random(2).getrandbits(bits - 3)
    digits, raw = str(a), a.to_bytes(bits // 8 + 1)
    a + b
    a - b
    a * b
    a // b
    a % 1009
    a / b
    a**2
    a ^ b
    a & 0xFFFFFFFF
    a << 5
    a >> 5
    -a
    a < b
    hash(a)
    float(a)
    str(a)
    hex(a)
    int(digits)
    pow(a, 65537, b)
    a.bit_length()
    a.bit_count()
    a.to_bytes(32, "little")
    int.from_bytes(raw)
    math.gcd(a, b)
    math.isqrt(a)


@cases(n=(100, 400, 4000))
def digits(n: int) -> None:
    a, b = random.Random(1).randrange(10**n), random.Random(2).randrange(10**n)
    square, text = a * a, str(a)
    a + b
    a * 12345
    a * b
    a // 12345
    divmod(square, b)
    a & b
    a << 77
    str(a)
    int(text)
    7**n
    math.gcd(a, b)
    math.isqrt(a)
    math.factorial(n)
    math.comb(n, n // 2)


@cases()
def reals() -> None:
    x, y, z, yes, third, seventh = 1234.5678, 0.1, 1.5 + 2j, True, Fraction(1, 3), Fraction(22, 7)
    x * y + x
    x // y
    x % y
    x**y
    yes & yes
    int(x)
    round(x)
    round(x, 2)
    hash(x)
    repr(y / 3)
    float("1234.5678")
    x.is_integer()
    x.as_integer_ratio()
    z * z + z
    z / z
    abs(z)
    complex(x, y)
    cmath.exp(z)
    math.sqrt(x)
    math.sin(x)
    math.log(x)
    math.exp(y)
    math.floor(x)
    math.hypot(x, y)
    math.isclose(x, y)
    math.isnan(x)
    third + seventh
    random.random()
    random.getrandbits(64)
    random.randrange(1000)
    random.choice("abcdef")
    random.gauss()
    random.seed(1)


@cases(n=SIZES)
def series(n: int) -> None:
    values = [index / 7 for index in range(n)]
    math.fsum(values)
    math.prod(values)
    math.sumprod(values, values)
    math.dist(values, values)
    statistics.mean(values)
    random.shuffle(values)
    random.choices(values, k=n)
    random.randbytes(n)
