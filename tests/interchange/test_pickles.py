"""Pickles that either of Krait and CPython writes read back equal in the other."""

import array
import collections
import datetime
import decimal
import enum
import fractions
import functools
import ipaddress
import pathlib
import pickle
import random
import re
import sys
import types
import unittest
import uuid
import zoneinfo

from peer import run_cpython


def plain(generator, depth):
    """Nested values of the types that have instructions of their own."""
    size = generator.choice([0, 1, 2, 3, 5])
    leaves = [
        None,
        generator.random() < 0.5,
        generator.choice([-1, 1]) * generator.getrandbits(generator.choice([7, 16, 31, 32, 63, 64, 3000])),
        generator.uniform(-1, 1) * 10.0 ** generator.randrange(-300, 300),
        "".join(chr(generator.randrange(generator.choice([128, 256, 0x110000]))) for _ in range(size * size)),
        generator.randbytes(size * 70),
        bytearray(generator.randbytes(size)),
        frozenset(range(size)),
        set(range(size)),
    ]
    if depth == 0:
        return generator.choice(leaves)
    items = [plain(generator, generator.randrange(depth)) for _ in range(size)]
    return generator.choice([items, tuple(items), dict(enumerate(items))])


def values():
    generator, offset = random.Random(7), datetime.timezone(datetime.timedelta(hours=-3), "west")
    return [
        *(plain(generator, 5) for _ in range(300)),
        [list(range(2001)), "x" * 100_000, 1 + 2j, range(1, 9, 2), slice(1, None), ..., len, int, str.upper],
        [array.array("d", [1.5]), collections.deque("ab", 5), collections.OrderedDict(b=1), collections.Counter("aab")],
        [
            collections.defaultdict(list, a=[1]),
            types.SimpleNamespace(a=1),
            re.compile("a+", re.I),
            enum.FlagBoundary.KEEP,
        ],
        [datetime.datetime(2024, 2, 29, 1, 2, 3, 4, offset, fold=1), datetime.date.max, datetime.time(4, 5), offset],
        [decimal.Decimal("-1.50E+7"), fractions.Fraction(2, 3), uuid.UUID(int=5), pathlib.PurePath("a/b")],
        [ipaddress.ip_network("10.0.0.0/8"), functools.reduce, zoneinfo.ZoneInfo, UnicodeError],
    ]


class Pickles(unittest.TestCase):
    def test_each_protocol_in_both_directions(self):
        peer = f"""
import pickle, sys
sys.path[0] = {str(pathlib.Path(__file__).parent)!r}
from test_pickles import values
assert pickle.load(sys.stdin.buffer) == values()
pickle.dump(values(), sys.stdout.buffer, int(sys.argv[1]))
"""
        self.assertTrue(hasattr(sys.implementation, "_krait"))
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            theirs = run_cpython(peer, str(protocol), input=pickle.dumps(values(), protocol))
            self.assertEqual(pickle.loads(theirs), values())
