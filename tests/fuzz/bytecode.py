"""Runs code objects whose instructions, tables or flags have been mutated. Any exception will do, but no crash."""

import dis
import functools
import sys
import types

BATCH = 200
SOURCE = """
def loops(a, b):
    total = 0
    for i in range(a):
        while total < 9 and i is not None:
            total += i * 1.5 + b[i % 2]
            if total > 5:
                break
    x, *y = b
    del x
    return total, y[::2], f"{a!r:>{a}}"

def handlers(a, b):
    try:
        with Manager() as c, Manager():
            b[a]
        raise ExceptionGroup("g", [KeyError(c)])
    except* KeyError as error:
        a = error
    finally:
        b = {a: 1, **{}}
    try:
        return 1 // 0
    except (TypeError, ZeroDivisionError):
        return b

def closures(a, b):
    def inner(c=1, *d, e=2, **f):
        nonlocal a
        a += c
        return lambda: (a, b)
    return inner(*b, **{"e": 1})(), inner(e=2), [lambda: i for i in b], {i: j for i in b for j in {*b}}

def classes(a, b):
    class C[T](Manager):
        x: int = a
        def __init__(self):
            self.y = super().__enter__()
    match C(), b:
        case C(y=1), [1, *rest]:
            return rest
        case {"a": 1}:
            pass

def generator(a, b):
    try:
        c = yield a
        yield from (i for i in b)
    finally:
        yield c

async def coroutine(a, b):
    async def numbers():
        yield await Manager()
    async with Manager():
        async for a in numbers():
            b = [a, await Manager()]
"""


class Manager:
    def __enter__(self, *details):
        return 1

    def __await__(self):
        yield 1

    async def __aenter__(self, *details):
        return 1

    __exit__, __aexit__ = __enter__, __aenter__


HARMLESS = [range, super, KeyError, TypeError, ZeroDivisionError, ExceptionGroup, Manager, __build_class__]
BUILTINS = {value.__name__: value for value in HARMLESS}
PROGRAMS = [code for code in compile(SOURCE, "<fuzz>", "exec").co_consts if isinstance(code, types.CodeType)]
OPCODES = sorted(number for number in dis.opmap.values() if number <= dis.opmap["RESUME"])


def effect(opcode, argument):
    try:
        return dis.stack_effect(opcode, argument)
    except ValueError:
        return None


def mutate(choice, code, log):
    """Most changes keep the stack's depth, so that they get past the first checks."""
    inner = [index for index, constant in enumerate(code.co_consts) if isinstance(constant, types.CodeType)]
    if inner and choice.random() < 0.4:
        constants, index = list(code.co_consts), choice.choice(inner)
        constants[index] = mutate(choice, constants[index], log)
        return code.replace(co_consts=tuple(constants))
    data, argument = bytearray(code.co_code), choice.choice([0, 0, 1, 1, 2, 3, 4, 5, 17, choice.randrange(256)])
    starts = [offset for offset in range(0, len(data), 2) if data[offset]]
    at, other = choice.choice(starts), choice.choice(starts)
    match choice.randrange(14):
        case 0:
            field = choice.choice(["co_exceptiontable", "co_exceptiontable", "co_linetable"])
            table = bytearray(getattr(code, field) or b"\x80\x09\x02\x00")
            table[choice.randrange(len(table))] ^= 1 << choice.randrange(8)
            changes = {field: bytes(table)}
        case 1:
            changes = choice.choice(
                [
                    {"co_flags": code.co_flags ^ 1 << choice.randrange(10)},
                    {"co_argcount": argument},
                    {"co_freevars": code.co_freevars[1:] if argument else (*code.co_freevars, "z")},
                    {"co_cellvars": code.co_cellvars[1:] if argument else (*code.co_cellvars, "b")},
                    {"co_consts": tuple(choice.sample(code.co_consts, len(code.co_consts)))},
                ]
            )
        case kind:
            if kind < 5:
                data[at + 1] = argument
            elif kind < 7:
                data[at : at + 2], data[other : other + 2] = data[other : other + 2], data[at : at + 2]
            else:
                wanted = effect(data[at], data[at + 1])
                opcode = choice.choice([op for op in OPCODES if kind == 7 or effect(op, argument) == wanted] or OPCODES)
                end = next((start for start in starts if start > at), len(data))
                caches = dis._inline_cache_entries.get(dis.opname[opcode], 0)
                data[at:end] = bytes([opcode, argument] + [0, 0] * caches + [dis.opmap["NOP"], 0] * 9)[: end - at]
            log.append(f"{code.co_name}@{at} {dis.opname[data[at]]} {data[at + 1]}")
            return code.replace(co_code=bytes(data))
    log.append(f"{code.co_name} {changes}")
    return code.replace(**changes)


def trace(frame, event, argument):
    frame.f_trace_opcodes = True
    dict(frame.f_locals), frame.f_lineno
    return trace


def drive(function):
    result = function(3, [1, 2])
    if isinstance(result, (types.GeneratorType, types.CoroutineType)):
        for _ in range(4):
            result.send(None)
        result.throw(KeyError)
    repr(result)


def run(code, is_traced):
    function = types.FunctionType(code, {"__builtins__": BUILTINS, "__name__": "fuzz"})
    # Under `KRAIT_JIT=stress` the later rounds are compiled.
    for turn in range(6):
        try:
            sys.settrace(trace if is_traced and turn == 5 else None)
            drive(function)
        except Exception as error:
            if str(error).startswith("cannot run"):
                return
        finally:
            sys.settrace(None)


def inputs(choice, _):
    for _ in range(BATCH):
        code, log = choice.choice(PROGRAMS), []
        try:
            for _ in range(choice.choice([1, 1, 2, 3])):
                code = mutate(choice, code, log)
        except ValueError:
            continue
        yield ", ".join(log), functools.partial(run, code, choice.random() < 0.3)
