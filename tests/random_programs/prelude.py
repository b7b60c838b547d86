"""What each random program starts with: a log, classes of every kind that the compiler specialises, and the driver."""

import builtins
import collections
import gc
import math
import sys
import zlib

gc.disable()
digest = 0
is_verbose = "-v" in sys.argv
counter = 0
SCALE = 3


def show(value, depth=0):
    """Like repr(), without addresses."""
    if isinstance(value, (list, tuple, collections.deque)):
        return f"{type(value).__name__}{[show(item, depth + 1) for item in value] if depth < 2 else len(value)}"
    if isinstance(value, dict):
        return show([show(key) for key in value] + list(value.values()), depth)
    if isinstance(value, (set, frozenset)):
        return repr(sorted(map(show, value)))
    return repr(value) if isinstance(value, (int, float, str, bytes, range, type(None))) else type(value).__name__


def note(*values):
    global digest
    text = " ".join(map(show, values))
    digest = zlib.crc32(text.encode(), digest)
    if is_verbose:
        print(text)


def blame(error):
    lines, entry = [], error.__traceback__
    while entry:
        lines.append((entry.tb_frame.f_code.co_name, entry.tb_lineno))
        entry = entry.tb_next
    note(type(error).__name__, lines, error.__context__)


def caller():
    frame = sys._getframe(1)
    note(frame.f_lineno, sorted(frame.f_locals), frame.f_back.f_lineno)
    return frame.f_lineno


class Tracked:
    def __init__(self, number):
        self.number = number

    def __del__(self):
        note("dies", self.number)


class Point:
    unit = 2

    def __init__(self, x, y=1):
        self.x, self.y = x, y

    def total(self, extra=0, *, times=1):
        return (self.x + extra) * times

    def moved(self, by):
        return Point(self.x + by, self.y)

    @property
    def double(self):
        return self.x * 2

    @classmethod
    def make(cls, x):
        return cls(x)

    @staticmethod
    def half(x):
        return x // 2


class Child(Point):
    def __init__(self, x, y=2):
        super().__init__(x, y)
        self.z = y

    def total(self, extra=0, *, times=1):
        return super().total(extra, times=times) + 1


class Slotted:
    __slots__ = ("x", "y")
    unit, total, moved, double = 3, Point.total, Point.moved, Point.double
    make, half = Point.__dict__["make"], Point.__dict__["half"]

    def __init__(self, x, y=3):
        self.x, self.y = x, y


class Lenient(Point):
    def __getattr__(self, name):
        return len(name)


class Meta(type):
    pass


class Vector(Point, metaclass=Meta):
    def __add__(self, other):
        return Vector(self.x + other.x) if isinstance(other, Point) else NotImplemented

    def __radd__(self, other):
        return self

    def __mul__(self, other):
        return Vector(self.x * 2 % 100)

    def __neg__(self):
        return Vector(-self.x)

    def __eq__(self, other):
        return self.x == other.x if type(other) is Vector else NotImplemented

    def __lt__(self, other):
        return self.x - other.x

    def __hash__(self):
        return 7

    def __len__(self):
        return self.x % 3

    def __getitem__(self, index):
        return (self.x, self.y)[index]

    def __contains__(self, item):
        return item

    def __call__(self, *arguments, **keywords):
        return len(arguments) + len(keywords)

    def __iter__(self):
        yield self.x
        yield from (1, 2)


class Countdown:
    def __init__(self, count):
        self.count = count

    def __iter__(self):
        return self

    def __next__(self):
        self.count -= 1
        if self.count < 0:
            raise StopIteration
        return self.count


class Guard:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        return 5

    def __exit__(self, kind, error, traceback):
        note("exit", error)
        return self.swallows


class Pause:
    def __await__(self):
        return (yield 1)


KINDS = [Point, Child, Slotted, Lenient, Vector, *(type(f"Kind{n}", (Point,), {"unit": n}) for n in range(6))]
ODD_VALUES = [0, -1, 2**62, -(2**62) - 1, 2**80, True, None, 0.0, 1e300, 1e-300, math.inf, "", "é∑", b"ab", (), [], {}]


def spread(first, *rest, key=0, **others):
    return first + len(rest) + key + len(others)


def drive(coroutine):
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value


PATCHES = [
    lambda: setattr(Point, "unit", Point.unit + 1),
    lambda: setattr(Point, "total", lambda self, extra=0, *, times=1: extra - times),
    lambda: setattr(Point, "double", 11),
    lambda: setattr(Child, "x", property(lambda self: 4, lambda self, value: None)),
    lambda: setattr(Child, "__bases__", (Lenient,)),
    lambda: setattr(Point, "__del__", lambda self: note("point dies")),
    lambda: setattr(Point, "__bool__", lambda self: False),
    lambda: setattr(Vector, "__add__", lambda self, other: NotImplemented),
    lambda: setattr(Vector, "__len__", lambda self: -1),
    lambda: setattr(Meta, "__instancecheck__", lambda self, instance: True),
    lambda: setattr(Point.__init__, "__defaults__", (9,)),
    lambda: Slotted.total.__kwdefaults__.update(times=2),
    lambda: setattr(Point.moved, "__code__", (lambda self, by: Point(by)).__code__),
    lambda: globals().update(SCALE=SCALE + 0.5),
    lambda: globals().update(abs=lambda number: 1),
    lambda: setattr(builtins, "min", builtins.max),
    lambda: setattr(builtins, "any", builtins.all),
    lambda: setattr(math, "sqrt", math.cbrt),
    lambda: sys.setprofile(lambda *event: None),
    lambda: sys.setprofile(None),
]
due_patches = {}


def tick():
    """Programs call this in their loops, so that things change under compiled code."""
    global counter
    counter += 1
    if counter in due_patches:
        PATCHES[due_patches[counter]]()
    return counter


def run(function, rounds, kinds, odd_from):
    for index in range(rounds):
        tick()
        subject = KINDS[kinds[index % len(kinds)] if index > odd_from // 2 else kinds[0]](index % 7)
        arguments = [index, index * 0.25 - 3, "abcdef"[index % 5 :], [1, index, 3], {"a": 1, 2: index}, subject]
        if index > odd_from and index % 13 == 0:
            arguments[index // 13 % 6] = ODD_VALUES[index // 78 % len(ODD_VALUES)]
        if index > odd_from and index % 17 == 0:
            getattr(subject, "__dict__", None)
        try:
            note(function(*arguments))
        except Exception as error:
            blame(error)
        if index % 100 == 0:
            print(index, digest)
