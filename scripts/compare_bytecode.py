"""Compare Krait's compiler with that of the CPython 3.14 that runs this script.

    cargo build -p krait-compiler --example marshal
    python3.14 scripts/compare_bytecode.py target/debug/examples/marshal FOLDER_OR_FILE...

Every field of every code object must agree, and so must warnings and errors. Two accidents of CPython's are
ignored: it leaves some jumps outside their exception handler, and misses a borrow at the start of some blocks.
"""

import argparse
import collections
import difflib
import dis
import marshal
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

FIELDS = (
    "code consts names varnames cellvars freevars flags argcount posonlyargcount kwonlyargcount "
    "name qualname firstlineno stacksize linetable exceptiontable"
).split()


def reference(path: Path, optimize: int) -> tuple[CodeType | None, str]:
    code, failure = None, ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SyntaxWarning)
        try:
            code = compile(path.read_bytes().decode(), str(path), "exec", dont_inherit=True, optimize=optimize)
        except SyntaxError as error:
            position = [part or 0 for part in (error.lineno, error.offset, error.end_lineno, error.end_offset)]
            failure = f"{position}: {error.msg}\n"
        except (ValueError, RecursionError, MemoryError) as error:
            failure = f"[0, 0, 0, 0]: {error}\n"
    return code, "".join(f"{w.lineno}: {w.message}\n" for w in caught if w.category is SyntaxWarning) + failure


def show(value: object) -> str:
    match value:
        case CodeType():
            return f"<code {value.co_name}>"
        case tuple():
            return f"({', '.join(map(show, value))})"
        case frozenset():
            return str(sorted(map(show, value)))
    return ascii(value)


def listing(code: CodeType) -> list[str]:
    handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    lines = []
    for instruction in dis.get_instructions(code):
        covering = [entry[2:] for entry in handlers if entry.start <= instruction.offset < entry.end]
        if instruction.opname.startswith(("JUMP", "POP_JUMP", "NOT_TAKEN", "EXTENDED_ARG")):
            covering = []
        operand = "" if instruction.opcode in dis.hasjump else show(instruction.argval)[:60]
        lines.append(
            f"{instruction.opname.replace('_BORROW', '')} {operand} {tuple(instruction.positions or ())} {covering}"
        )
    return lines


def borrowed(code: CodeType) -> list[tuple[str, int | None]]:
    """The instructions, ignoring whether the first of each block borrows."""
    result, starts_block = [], True
    for instruction in dis.get_instructions(code):
        name = instruction.opname
        result.append(
            (name.replace("_BORROW", "") if starts_block or instruction.is_jump_target else name, instruction.arg)
        )
        starts_block = name == "NOT_TAKEN" or instruction.opcode in dis.hasjump
    return result


def differences(theirs: CodeType, ours: CodeType) -> Iterator[tuple[str, CodeType, CodeType]]:
    """The first differing field of each code object, or "" if none differs."""
    unequal = (name for name in FIELDS if show(getattr(theirs, f"co_{name}")) != show(getattr(ours, f"co_{name}")))
    field = next(unequal, "")
    if field in ("code", "exceptiontable") and listing(theirs) == listing(ours):
        field = "" if field == "exceptiontable" or borrowed(theirs) == borrowed(ours) else field
    yield field, theirs, ours
    children = [[item for item in code.co_consts if isinstance(item, CodeType)] for code in (theirs, ours)]
    for pair in zip(*children, strict=False):
        yield from differences(*pair)


def records(data: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        yield data[start:end]


def is_utf8(path: Path) -> bool:
    data = path.read_bytes()
    return data.decode("utf-8-sig", "replace").encode() == data


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--optimize", type=int, default=0)
    parser.add_argument("--show", type=int, default=3, help="how many differences of each kind to print")
    options = parser.parse_args()
    sys.set_int_max_str_digits(0)
    paths = [path for root in options.roots for path in ([root] if root.is_file() else sorted(root.rglob("*.py")))]
    paths = list(filter(is_utf8, paths))
    names = "".join(f"{path}\n" for path in paths).encode()
    output = records(subprocess.check_output([options.compiler, str(options.optimize)], input=names))
    counts: collections.Counter[str] = collections.Counter()
    for path in paths:
        data, report = next(output), next(output).decode()
        expected, expected_report = reference(path, options.optimize)
        if report != expected_report:
            counts["report"] += 1
            if counts["report"] <= options.show:
                print(f"{path}\n-{expected_report}+{report}")
        for field, theirs, ours in differences(expected, marshal.loads(data)) if expected and data else ():
            counts[field] += 1
            if field and counts[field] <= options.show:
                print(f"== {path}:{theirs.co_firstlineno} {theirs.co_qualname}: {field}")
                diff = list(difflib.unified_diff(listing(theirs), listing(ours), lineterm="", n=2))[2:16]
                print(*diff or [show(getattr(code, f"co_{field}"))[:400] for code in (theirs, ours)], sep="\n")
    print(f"{len(paths)} files, {counts.pop('', 0)} identical code objects; differences: {dict(counts)}")
    return 1 if counts else 0


if __name__ == "__main__":
    sys.exit(main())
