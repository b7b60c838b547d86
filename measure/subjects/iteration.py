"""Loops, comprehensions, generators, and the built-in functions and itertools over them."""

import itertools
import operator
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Self

from . import SIZES, cases


def produce(items: Iterable[int]) -> Iterator[int]:
    for item in items:
        yield item


def delegate(items: Iterable[int]) -> Iterator[int]:
    yield from produce(items)


def echo() -> Generator[object, object]:
    while True:
        yield (yield)


class Countdown:
    def __init__(self, left: int) -> None:
        self.left = left

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> int:
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


@cases(n=SIZES, kind=("list", "tuple", "set", "deque", "str", "bytes", "range"))
def iterate(n: int, kind: str) -> None:
    words = [str(number) for number in range(n)]
    items = {"str": "x" * n, "bytes": bytes(n), "range": range(n)}.get(kind) or eval(kind)(words)
    for item in items:
        pass
    list(items)


@cases(n=SIZES)
def loops(n: int) -> None:
    numbers, floats, pairs = list(range(1, n + 1)), [x / 3 for x in range(n)], [(x, "a") for x in range(n)]
    send = (generator := echo(), next(generator))[0].send
    [x + 1 for x in numbers if x & 1]
    [a for a, b in pairs]
    [i for i, x in enumerate(numbers)]
    [a for a, b in zip(numbers, floats)]
    [x for x in reversed(numbers)]
    [x for x in produce(numbers)]
    [x for x in Countdown(n)]
    [send(x) for x in numbers]
    list(delegate(numbers))
    list(zip(numbers, floats))
    list(zip(*pairs))
    list(enumerate(numbers))
    list(map(abs, numbers))
    list(filter(None, numbers))
    tuple(x for x in numbers)
    sum(x for x in numbers)
    any(x < 0 for x in numbers)
    next(x for x in numbers if x == n)
    all(numbers)
    sum(numbers)
    sum(floats)
    min(numbers)
    max(floats)
    max(pairs)
    first, *rest = numbers


@cases(n=SIZES)
def tools(n: int) -> None:
    numbers, pairs = list(range(n)), [(x, x) for x in range(n)]
    list(itertools.chain(numbers, numbers))
    list(itertools.chain.from_iterable(pairs))
    list(itertools.product(numbers, "ab"))
    list(itertools.islice(itertools.permutations(range(8)), n))
    list(itertools.islice(itertools.combinations(range(50), 3), n))
    list(itertools.islice(itertools.cycle("abc"), n))
    list(itertools.islice(itertools.count(), n))
    list(itertools.repeat(None, n))
    list(itertools.accumulate(numbers))
    list(itertools.pairwise(numbers))
    list(itertools.batched(numbers, 4))
    list(itertools.zip_longest(numbers, "ab"))
    list(itertools.compress(numbers, numbers))
    list(itertools.takewhile(bool, pairs))
    list(itertools.starmap(operator.add, pairs))
    list(zip(*itertools.tee(numbers)))
    [key for key, _ in itertools.groupby(numbers, bool)]
    list(map(operator.itemgetter(1), pairs))
    list(map(operator.attrgetter("real"), numbers))
    deque(numbers, 0)
