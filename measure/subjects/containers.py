"""list, tuple, set, deque, heapq, bisect, queue, array and contextvars."""

import array
import bisect
import contextvars
import heapq
import operator
import queue
import random
from collections import deque

from . import SIZES, cases

ITEMS = {"int": lambda x: x * 31, "float": lambda x: x / 3, "str": lambda x: f"item{x}", "tuple": lambda x: (x % 9, x)}


def shuffled(n: int, item: str) -> list[object]:
    return [ITEMS[item](x) for x in random.Random(1).sample(range(n), n)]


@cases(n=SIZES, item=ITEMS)
def comparing(n: int, item: str) -> None:
    items, equal = shuffled(n, item), shuffled(n, item)
    last, in_order, frozen = equal[-1], sorted(items), tuple(items)
    sorted(items)
    sorted(in_order)
    last in items
    items.count(last)
    items == equal
    min(items)
    hash(frozen[1:])
    repr(items)
    [bisect.bisect(in_order, x) for x in items]
    [heapq.heappop(heap) for heap in [in_order.copy()] for x in items]


@cases(n=SIZES, item=("int", "str"))
def lists(n: int, item: str) -> None:
    items, scratch = shuffled(n, item), shuffled(n, item)
    frozen, half, pairs = tuple(items), n // 2, list(enumerate(items))
    items.copy()
    items[half:]
    items[::-1]
    items + items
    items * 3
    [None] * n
    [*items, *frozen]
    tuple(items)
    frozen[half:]
    frozen + frozen
    items.index(items[half])
    scratch.reverse()
    scratch[:half] = items[half:]
    scratch.insert(0, scratch.pop())
    scratch.append(scratch.pop(0))
    scratch.append(scratch.pop())
    [].extend(items)
    sorted(pairs, key=operator.itemgetter(1), reverse=True)
    sorted(items, key=lambda x: x)


@cases(n=SIZES, item=("int", "str", "tuple"))
def sets(n: int, item: str) -> None:
    items = shuffled(n + n // 2, item)
    left, right, part = set(items[:n]), set(items[-n:]), frozenset(items[: n // 2])
    set(items)
    {x for x in items}
    set(x for x in items)
    [x in left for x in items]
    left.copy()
    left | right
    left & right
    left - right
    left ^ right
    part <= left
    part.isdisjoint(right)
    hash(frozenset(left))
    min(left)
    [(right.discard(x), right.add(x)) for x in items[-n:]]


@cases(n=SIZES)
def queues(n: int) -> None:
    numbers = shuffled(n, "int")
    line, recent, simple, locked = deque(numbers), deque(maxlen=5), queue.SimpleQueue(), queue.Queue()
    packed = array.array("i", numbers)
    deque(numbers)
    [line.append(line.popleft()) for x in numbers]
    [line.appendleft(line.pop()) for x in numbers]
    [recent.append(x) for x in numbers]
    line.rotate(3)
    line[n // 2]
    -1 in line
    [simple.get(simple.put(x)) for x in numbers]
    locked.get(locked.put(n))
    heapq.heapify(numbers.copy())
    heapq.nsmallest(5, numbers)
    [heapq.heappush(heap, (x, 0)) for heap in [[]] for x in numbers]
    array.array("i", numbers)
    packed.tolist()
    packed.tobytes()
    sum(packed)
    for index in range(n):
        packed[index] ^= 1


@cases()
def contexts() -> None:
    variable = contextvars.ContextVar("variable", default=0)
    variable.get()
    variable.reset(variable.set(1))
    contextvars.copy_context().run(variable.get)
