"""Each kind of call, and the making of functions, instances and classes."""

import contextlib
import dataclasses
import enum
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from . import SIZES, cases


def plain(a: int, b: int = 2, *, c: int = 3) -> int:
    return a


def variadic(*args: Any, **kwargs: Any) -> Any:
    return args


def wrapper(*args: Any, **kwargs: Any) -> int:
    return plain(*args, **kwargs)


def adder(a: int) -> Callable[[int], int]:
    return lambda b: a + b


def descend(depth: int) -> int:
    return depth and descend(depth - 1)


@contextlib.contextmanager
def managed() -> Iterator[None]:
    yield


class Base:
    def __init__(self, x: int = 0) -> None:
        self.x = x

    def method(self, a: int) -> int:
        return a

    @classmethod
    def of_class(cls, a: int) -> int:
        return a

    @staticmethod
    def static(a: int) -> int:
        return a

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def __len__(self) -> int:
        return 1

    def __hash__(self) -> int:
        return 1

    def __repr__(self) -> str:
        return "base"

    __call__ = __add__ = __radd__ = __getitem__ = __contains__ = __eq__ = __lt__ = method


class Derived(Base):
    def __init__(self, x: int) -> None:
        super().__init__(x)

    def method(self, a: int) -> int:
        return super().method(a)


class WithNew:
    def __new__(cls) -> Self:
        return super().__new__(cls)


@dataclasses.dataclass(order=True)
class Record:
    x: int
    y: int


class Pair(NamedTuple):
    left: int
    right: int


Colour = enum.Enum("Colour", "RED GREEN")


@cases()
def functions() -> None:
    one, pair, named, closure = 1, (1, 2), {"b": 1, "c": 2}, adder(1)
    bound, cached, generic = functools.partial(plain, 1), functools.cache(plain), functools.singledispatch(plain)
    plain(one, one)
    plain(one)
    plain(a=one, c=one)
    plain(*pair)
    plain(one, **named)
    variadic(one, one)
    variadic(one, x=one, y=one)
    wrapper(one, c=one)
    closure(one)
    adder(one)
    bound(one)
    bound(c=one)
    functools.partial(plain, one)
    cached(one)
    cached(one, "two")
    cached(one, c=one)
    generic(one)
    len(pair)
    max(one, 2)
    divmod(one, 2)
    callable(one)
    id(pair)
    pair.count(one)
    tuple.count(pair, one)
    pair.__len__()
    operator.add(one, one)
    sorted(pair, reverse=True)
    eval("one + 1", {"one": one})
    locals()


@cases()
def methods() -> None:
    one, base, derived, record = 1, Base(), Derived(1), Record(1, 2)
    bound, caller = base.method, operator.methodcaller("method", 1)
    base.method(one)
    base.method(a=one)
    Base.method(base, one)
    bound(one)
    caller(base)
    base.of_class(one)
    Base.static(one)
    derived.method(one)
    base(one)
    base + one
    one + base
    base[one]
    one in base
    base == one
    base < one
    len(base)
    hash(base)
    bool(base)
    str(base)
    record == record
    repr(record)
    with base:
        pass
    with managed():
        pass


@cases()
def instances() -> None:
    one = 1
    object()
    Base()
    Base(x=one)
    Derived(one)
    WithNew()
    Record(one, one)
    Pair(one, one)
    Colour(one)
    type("Made", (Base,), {"y": one})
    list[int]
    int | None


@cases(n=(8, 80, 800))
def recursion(n: int) -> None:
    descend(n)


@cases(n=SIZES)
def callbacks(n: int) -> None:
    numbers, named = list(range(n)), {f"k{number}": number for number in range(n)}
    list(map(plain, numbers))
    list(filter(plain, numbers))
    max(numbers, key=plain)
    functools.reduce(plain, numbers)
    variadic(*numbers)
    variadic(**named)
