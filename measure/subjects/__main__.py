"""Times one subject in this interpreter: `python -m subjects SUBJECT SECONDS_PER_SAMPLE <PATTERN`."""

import ast
import importlib
import inspect
import itertools
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import TABLES, Table

SAMPLES = 3


def loop_over(statement: ast.stmt, names: dict[str, Any], variables: list[str]) -> Callable[[int], None]:
    """A function that repeats a statement. It takes the variables as arguments and stores each result in a list, so a
    compiler can neither work out the result nor drop it."""
    source = ("kept[0] = " if isinstance(statement, ast.Expr) else "") + ast.unparse(statement)
    variables = [name for name in variables if re.search(rf"\b{name}\b", source)]
    body = source.replace("\n", "\n  ")
    exec(f"def loop(turns, kept, {', '.join(variables)}):\n for _ in turns:\n  {body}", names)
    loop = names.pop("loop")
    return lambda count: loop(range(count), [None], *map(names.get, variables))


def best_seconds(loop: Callable[[int], None], seconds_per_sample: float) -> float:
    def sample(count: int) -> float:
        start = time.perf_counter()
        loop(count)
        return time.perf_counter() - start

    count = 1
    while (seconds := sample(count)) < seconds_per_sample:
        count = int(count * min(10, 1.2 * seconds_per_sample / seconds)) + 1
    return min(seconds, *(sample(count) for _ in range(SAMPLES))) / count


def loops_of(table: Table, arguments: dict[str, Any], pattern: str) -> Iterator[tuple[str, Callable[[int], None]]]:
    """The loops of those statements whose labels match."""
    body = ast.parse(inspect.getsource(table)).body[0].body
    set_up = list(itertools.takewhile(lambda statement: isinstance(statement, ast.Assign), body))
    title = " ".join([table.__name__, *(str(value) for name, value in arguments.items() if name != "n")])
    names = None
    for statement in body[len(set_up) :]:
        label = f"{title}: {' '.join(ast.unparse(statement).split())}"
        if re.search(pattern, label):
            if names is None:
                names = table.__globals__ | arguments
                exec(compile(ast.Module(set_up), title, "exec"), names)
            yield label, loop_over(statement, names, [name for name in names if name not in table.__globals__])


def main(subject: str, seconds_per_sample: str) -> None:
    pattern = sys.stdin.read()
    importlib.import_module(f"subjects.{subject}")
    results = []
    for table, choices in TABLES:
        for values in itertools.product(*choices.values()):
            arguments = dict(zip(choices, values))
            for label, loop in loops_of(table, arguments, pattern):
                results.append((label, arguments.get("n"), best_seconds(loop, float(seconds_per_sample))))
    print(json.dumps(results))


main(*sys.argv[1:])
