"""pickle, json, marshal, struct, csv, binascii, ctypes and copy."""

import base64
import binascii
import copy
import csv
import ctypes
import dataclasses
import datetime
import io
import json
import marshal
import pickle
import struct

from . import cases


@dataclasses.dataclass
class Order:
    number: int
    customer: str
    total: float


def write_csv(rows: list[list[object]]) -> str:
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


VALUES = {
    "records": lambda x: {"id": x * 7919, "name": f"naïve {x}", "tags": ["a", str(x)], "score": x / 3},
    "numbers": lambda x: x * 1.5 if x % 2 else x,
    "strings": lambda x: f"a line of text, number {x}\n",
}
MODULES = {"pickle": pickle, "json": json, "marshal": marshal}


@cases(n=(2, 200, 2000), format=MODULES, kind=VALUES)
def serialise(n: int, format: str, kind: str) -> None:
    module, values = MODULES[format], [VALUES[kind](x) for x in range(n)]
    data = module.dumps(values)
    module.dumps(values)
    module.loads(data)


@cases(n=(2, 200, 2000))
def objects(n: int) -> None:
    orders, records = [Order(x, str(x), x / 2) for x in range(n)], [VALUES["records"](x) for x in range(n)]
    dates = [datetime.date.fromordinal(700_000 + x) for x in range(n)]
    rows = [[x, f"a, {x}", x / 7, "plain"] for x in range(n)]
    pickled_orders, pickled_dates, lines = pickle.dumps(orders), pickle.dumps(dates), write_csv(rows).splitlines()
    pickle.dumps(orders)
    pickle.loads(pickled_orders)
    pickle.dumps(dates)
    pickle.loads(pickled_dates)
    copy.deepcopy(records)
    list(map(copy.copy, orders))
    json.dumps(records, indent=2, sort_keys=True)
    write_csv(rows)
    list(csv.reader(lines))


@cases(n=(2, 200, 2000))
def packing(n: int) -> None:
    raw, layout, numbers = bytes(range(32)) * n, struct.Struct(f"<{n}i"), [*range(n)]
    encoded, digits = base64.b64encode(raw), raw.hex()
    base64.b64encode(raw)
    base64.b64decode(encoded)
    binascii.hexlify(raw)
    binascii.unhexlify(digits)
    binascii.crc32(raw)
    layout.pack(*numbers)
    layout.unpack_from(raw)
    list(struct.iter_unpack("<4d", raw))
    (ctypes.c_int * n)(*numbers)[:]


@cases()
def structures() -> None:
    raw, absolute = bytes(32), ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("abs", ctypes.CDLL(None)))
    struct.pack(">HId4s", 1, 2, 3.0, b"abcd")
    struct.unpack_from(">HId4s", raw, 3)
    absolute(-5)
    ctypes.c_int(5).value
