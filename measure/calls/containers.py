"""collections, itertools, functools, operator, heapq, bisect, queue, contextvars, math, random and ctypes."""

import bisect
import cmath
import collections
import contextvars
import ctypes
import functools
import heapq
import itertools
import math
import operator
import queue
import random
from collections.abc import Callable
from functools import partial


def drain(numbers: list[int]) -> None:
    heap: list[tuple[int, int]] = []
    for number in numbers:
        heapq.heappush(heap, (number, 0))
    while heap:
        heapq.heappop(heap)


def rotate(numbers: list[int]) -> None:
    line = collections.deque(numbers)
    for _ in numbers:
        line.append(line.popleft())


def group(numbers: list[int]) -> None:
    groups = collections.defaultdict(list)
    for number in numbers:
        groups[number % 16].append(number)


def evict(numbers: list[int]) -> None:
    cache = collections.OrderedDict.fromkeys(numbers)
    for number in numbers:
        cache.move_to_end(number)
    while cache:
        cache.popitem(last=False)


def relay(numbers: list[int]) -> None:
    line: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in numbers:
        line.put(number)
        line.get()


square = functools.lru_cache(20_000)(lambda number: number * number)
WORK: dict[str, Callable[[list[int]], object]] = {
    "heapq push and pop": drain,
    "heapq nsmallest": partial(heapq.nsmallest, 5),
    "deque rotation": rotate,
    "defaultdict grouping": group,
    "OrderedDict eviction": evict,
    "SimpleQueue relay": relay,
    "Counter": collections.Counter,
    "bisect": lambda numbers: [bisect.bisect(numbers, number) for number in numbers],
    "lru_cache hits": lambda numbers: [square(number) for number in numbers],
    "reduce": partial(functools.reduce, operator.add),
    "itemgetter": lambda numbers: list(map(operator.itemgetter(1), enumerate(numbers))),
    "attrgetter": lambda numbers: list(map(operator.attrgetter("real"), numbers)),
    "chain": lambda numbers: list(itertools.chain(numbers, numbers)),
    "product": lambda numbers: list(itertools.product(numbers, "ab")),
    "groupby": lambda numbers: [key for key, _ in itertools.groupby(numbers, bool)],
    "accumulate": lambda numbers: list(itertools.accumulate(numbers)),
    "islice of cycle": lambda numbers: list(itertools.islice(itertools.cycle("abc"), len(numbers))),
    "fsum": math.fsum,
    "sin": lambda numbers: list(map(math.sin, numbers)),
    "gcd": lambda numbers: math.gcd(*numbers),
    "cmath exp": lambda numbers: [cmath.exp(number * 1j) for number in numbers],
    "random shuffle": lambda numbers: random.shuffle(numbers.copy()),
    "random floats": lambda numbers: [random.random() for _ in numbers],
    "ctypes array": lambda numbers: (ctypes.c_int * len(numbers))(*numbers)[:],
}
CALLS: dict[str, Callable[[], object]] = {
    f"{label} of {count}": partial(work, random.Random(1).sample(range(count), count))
    for label, work in WORK.items()
    for count in (8, 10_000)
}

Pair, variable = collections.namedtuple("Pair", "left right"), contextvars.ContextVar[int]("variable")
absolute = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("abs", ctypes.CDLL(None)))
CALLS |= {
    "namedtuple": lambda: Pair(1, 2).right,
    "context variable": lambda: variable.reset(variable.set(1)),
    "context run": lambda: contextvars.copy_context().run(variable.get, 0),
    "factorial of 500": partial(math.factorial, 500),
    "ctypes call": partial(absolute, -5),
    "ctypes value": lambda: ctypes.c_int(5).value,
}
