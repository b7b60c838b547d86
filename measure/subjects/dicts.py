"""dict and its relatives."""

from collections import ChainMap, Counter, OrderedDict, defaultdict
from weakref import WeakKeyDictionary

from . import SIZES, cases

KEYS = {"int": lambda x: x * 7919, "str": lambda x: f"key{x}", "tuple": lambda x: (x, x % 7)}


@cases(n=SIZES, key=KEYS)
def lookups(n: int, key: str) -> None:
    keys, absent = [KEYS[key](x) for x in range(n)], [KEYS[key](~x) for x in range(n)]
    table = dict.fromkeys(keys, 1)
    {k: 1 for k in keys}
    [table[k] for k in keys]
    [k in table for k in absent]
    [table.get(k) for k in keys]
    [table.setdefault(k, table.pop(k)) for k in keys]
    for k in keys:
        table[k] += 1


@cases(n=SIZES)
def dicts(n: int) -> None:
    table = {f"key{x}": x for x in range(n)}
    other, pairs, ordered = table.copy(), list(table.items()), OrderedDict(table)
    table.copy()
    dict(pairs)
    dict(zip(table, table))
    dict.fromkeys(table)
    {**table, "more": 1}
    table | other
    table == other
    other.update(table)
    table.keys() & other.keys()
    list(table.values())
    list(table.items())
    [k for k in table]
    [v for k, v in table.items()]
    [other.popitem() for other in [table.copy()] for k in table]
    repr(table)
    Counter(list(table))
    Counter(table).most_common(3)
    [groups[v % 16].append(k) for groups in [defaultdict(list)] for k, v in pairs]
    OrderedDict(pairs)
    list(ordered.items())
    [ordered.move_to_end(k) for k in table]
    [ordered.__setitem__(*ordered.popitem(last=False)) for k in table]


@cases()
def small_dicts() -> None:
    one, table = 1, {"x": 1}
    chain, weak = ChainMap({}, table), WeakKeyDictionary({int: 1})
    {}
    {"x": one, "y": one, "z": one}
    dict(x=one, y=one)
    next(iter(table))
    chain["x"]
    weak[int]
