"""pickle, json, marshal, struct, csv, binascii, array and copy."""

import array
import base64
import binascii
import copy
import csv
import dataclasses
import datetime
import io
import json
import marshal
import pickle
import struct
from collections.abc import Callable
from functools import partial


@dataclasses.dataclass
class Order:
    number: int
    customer: str
    total: float


def records(count: int) -> list[dict[str, object]]:
    return [{"id": n * 7919, "name": f"naïve {n}", "tags": ["a", str(n)], "score": n / 3} for n in range(count)]


def write_csv(rows: list[list[object]]) -> str:
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


CALLS: dict[str, Callable[[], object]] = {}
for count in 2, 2000:
    data, rows = records(count), [[n, f"a, {n}", n / 7, "plain"] for n in range(count)]
    kinds = {"records": data, "numbers": [n * 1.5 for n in range(count)] + [*range(count)]}
    for kind, value in kinds.items():
        for module in pickle, json, marshal:
            CALLS[f"{module.__name__} dumps {count} {kind}"] = partial(module.dumps, value)
            CALLS[f"{module.__name__} loads {count} {kind}"] = partial(module.loads, module.dumps(value))
    dates = [datetime.date.fromordinal(700_000 + n) for n in range(count)]
    for kind, objects in {"instances": [Order(n, str(n), n / 2) for n in range(count)], "dates": dates}.items():
        CALLS[f"pickle dumps {count} {kind}"] = partial(pickle.dumps, objects)
        CALLS[f"pickle loads {count} {kind}"] = partial(pickle.loads, pickle.dumps(objects))
    raw, layout, numbers = bytes(range(32)) * count, struct.Struct(f"<{count}i"), [*range(count)]
    CALLS |= {
        f"deepcopy {count} records": partial(copy.deepcopy, data),
        f"json dumps {count} records indented": partial(json.dumps, data, indent=2, sort_keys=True),
        f"csv write {count} rows": partial(write_csv, rows),
        f"csv read {count} rows": lambda lines=write_csv(rows).splitlines(): list(csv.reader(lines)),
        f"base64 encode {len(raw)} bytes": partial(base64.b64encode, raw),
        f"base64 decode {len(raw)} bytes": partial(base64.b64decode, base64.b64encode(raw)),
        f"hexlify {len(raw)} bytes": partial(binascii.hexlify, raw),
        f"unhexlify {len(raw)} bytes": partial(binascii.unhexlify, raw.hex()),
        f"crc32 {len(raw)} bytes": partial(binascii.crc32, raw),
        f"struct pack {count} ints": partial(layout.pack, *numbers),
        f"struct unpack {count} ints": partial(layout.unpack, bytes(layout.size)),
        f"array from {count} ints": partial(array.array, "i", numbers),
        f"array tolist {count} ints": array.array("i", numbers).tolist,
    }
CALLS["struct pack by format"] = lambda: struct.pack(">HId4s", 1, 2, 3.0, b"abcd")
CALLS["struct unpack by format"] = lambda: struct.unpack_from(">HId4s", raw, 3)
