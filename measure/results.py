"""Checks that pyperformance's programs compute the same on Krait, in each mode of its JIT, as on CPython.

    python3 measure/results.py KRAIT CPYTHON BENCHMARKS [NAME ...]

BENCHMARKS is pyperformance's folder of bm_* programs, and PYTHONPATH must reach the packages that they import. Most of
the programs throw their results away, so some of their functions' variables, or their calls' results, are recorded.
"""

import argparse
import ast
import asyncio
import hashlib
import os
import subprocess
import sys
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# By name: the program and its arguments, the loops to run, and what to record. `f` is the variables of the function
# f whenever it returns, and `f()` the result of each call of a function or a method of that name.
PROGRAMS = {
    "nbody": ("nbody", 2, "advance report_energy"),
    "fannkuch": ("fannkuch", 1, "fannkuch"),
    "spectral_norm": ("spectral_norm", 2, "bench_spectral_norm"),
    "scimark_fft": ("scimark fft", 1, "bench_FFT"),
    "scimark_lu": ("scimark lu", 2, "bench_LU"),
    "scimark_sor": ("scimark sor", 2, "bench_SOR"),
    "scimark_monte_carlo": ("scimark monte_carlo", 2, "MonteCarlo"),
    "nqueens": ("nqueens", 2, "n_queens permutations"),
    "crypto_pyaes": ("crypto_pyaes", 2, "bench_pyaes"),
    "meteor_contest": ("meteor_contest", 2, "bench_meteor_contest"),
    "pyflate": ("pyflate", 1, "bench_pyflake"),
    "richards": ("richards", 3, "run"),
    "deltablue": ("deltablue", 30, "chain_test projection_test"),
    "raytrace": ("raytrace", 1, "bench_raytrace"),
    "chaos": ("chaos", 3, "create_image_chaos"),
    "go": ("go", 2, "computer_move"),
    "hexiom": ("hexiom", 30, "main"),
    "float": ("float", 2, "maximize"),
    "barnes_hut": ("barnes_hut", 1, "bench_quadtree_nbody"),
    "generators": ("generators", 2, "bench_generators"),
    "coroutines": ("coroutines", 2, "bench_coroutines"),
    "comprehensions": ("comprehensions", 3000, "bench_comprehensions"),
    "mdp": ("mdp", 1, "bench_mdp"),
    "json_dumps": ("json_dumps", 1, "dumps()"),
    "json_loads": ("json_loads", 20, "loads()"),
    "regex_v8": ("regex_v8", 1, "search() sub() split() findall()"),
    "regex_dna": ("regex_dna", 1, "findall() sub()"),
    "regex_effbot": ("regex_effbot", 1, "search()"),
    "regex_compile": ("regex_compile", 1, "compile()"),
    "pidigits": ("pidigits", 1, ""),
    "pickle": ("pickle pickle", 10, "dumps()"),
    "unpickle": ("pickle unpickle", 10, "loads()"),
    "telco": ("telco", 2, "quantize() bench_telco"),
    "xml_etree": ("xml_etree", 1, "tostring() bench_iterparse"),
    "deepcopy": ("deepcopy", 20, "deepcopy()"),
    "logging": ("logging format", 300, "getvalue()"),
    "pathlib": ("pathlib", 2, "len() stat()"),
    "async_tree": ("async_tree none", 1, "gather()"),
    "sqlite_synth": ("sqlite_synth", 5000, "cos() fetchone() bench_sqlite"),
    "gc_collect": ("gc_collect", 5, "benchamark_collection"),
    "django_template": ("django_template", 2, ""),
    "mako": ("mako", 2, ""),
    "chameleon": ("chameleon", 2, ""),
    "html5lib": ("html5lib", 2, "parse()"),
    "docutils": ("docutils", 1, "publish_string()"),
    "sympy": ("sympy", 1, "expand() integrate() summation()"),
    "sqlglot_parse": ("sqlglot_v2 parse", 20, "parse_one()"),
    "sqlglot_optimize": ("sqlglot_v2 optimize", 3, "optimize()"),
    "tomli_loads": ("tomli_loads", 1, "loads()"),
    "yaml": ("yaml", 3, "load()"),
    "bpe_tokeniser": ("bpe_tokeniser", 1, "bpe_train() encode()"),
    "networkx": ("networkx shortest_path", 1, "shortest_path_length()"),
}
# Variables that hold timings or temporary paths.
INCIDENTAL = {"t0", "dt", "start", "total_time", "xml_file"}
# How to see the contents of objects that are not plain data, by the name of a class or of its package.
CONTENTS: dict[str, Callable[[Any], object]] = {
    "Match": lambda match: match.regs,
    "Pattern": lambda pattern: (pattern.flags, pattern.groups, dict(pattern.groupindex)),
    "Element": lambda element: (
        str(element.tag).split(" at ")[0],
        element.attrib,
        element.text,
        element.tail,
        [*element],
    ),
    "StringIO": lambda file: file.getvalue(),
    "stat_result": lambda status: (status.st_mode, status.st_size),
    **dict.fromkeys(["datetime", "decimal", "sqlglot", "sympy"], str),
}


def describe(root: object) -> Iterator[str]:
    """The data that an object leads to, without addresses."""
    seen: dict[int, object] = {}
    pending = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, (int, float, str, bytes, bytearray, range, types.NoneType)) or hasattr(item, "typecode"):
            yield repr(item)
        elif id(item) not in seen:
            seen[id(item)] = item
            yield type(item).__name__
            if contents := CONTENTS.get(type(item).__name__) or CONTENTS.get(type(item).__module__.split(".")[0]):
                pending.append(contents(item))
            elif isinstance(item, (set, frozenset)):
                yield from sorted("".join(describe(member)) for member in item)
            elif isinstance(item, (list, tuple, dict)):
                pending += [*item, *item.values()] if isinstance(item, dict) else item
            elif type(item).__module__ == "__main__":
                pending += [getattr(item, name) for name in getattr(item, "__slots__", None) or sorted(vars(item))]


class Recording(ast.NodeTransformer):
    def __init__(self, recorded: list[str]) -> None:
        self.recorded = recorded

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        if node.name in self.recorded:
            recording = ast.parse("record_variables(locals())").body
            node.body = [ast.Try(body=node.body, handlers=[], orelse=[], finalbody=recording)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        return ast.Call(ast.Name("record", ast.Load()), [node], []) if f"{name}()" in self.recorded else node


def run_recorded(folder: str, name: str) -> None:
    """Runs one program in this process, and prints a digest of what it computed."""
    program, loops, recorded = PROGRAMS[name]
    directory, *arguments = program.split()
    path = Path(folder, f"bm_{directory}", "run_benchmark.py")
    tree = Recording(recorded.split()).visit(ast.parse(path.read_text()))
    digest, pieces = hashlib.sha256(), [0]

    def record(value: object) -> object:
        for piece in describe(value):
            digest.update(piece.encode())
            pieces[0] += 1
        return value

    class Runner:
        def __init__(self, *_: object, **__: object) -> None:
            self.argparser, self.metadata = argparse.ArgumentParser(), {}
            self.argparser.set_defaults(worker=True)

        def parse_args(self) -> argparse.Namespace:
            self.args = self.argparser.parse_args(arguments)
            return self.args

        def bench_func(self, _name: str, function: Callable[..., Any], *args: object, **_: object) -> None:
            record([function(*args) for _ in range(loops)])

        def bench_time_func(self, _name: str, function: Callable[..., Any], *args: object, **_: object) -> None:
            function(loops, *args)

        def bench_async_func(self, _name: str, function: Callable[..., Any], *args: object, **_: object) -> None:
            record([asyncio.run(function(*args)) for _ in range(loops)])

    sys.modules["pyperf"] = types.SimpleNamespace(
        Runner=Runner, perf_counter=time.perf_counter, python_implementation=lambda: sys.implementation.name
    )
    names = {"__name__": "__main__", "__file__": str(path), "record": record}
    names["record_variables"] = lambda variables: record(
        {k: variables[k] for k in sorted(variables.keys() - INCIDENTAL)}
    )
    sys.path.insert(0, str(path.parent))
    exec(compile(ast.fix_missing_locations(tree), path, "exec"), names)
    print(pieces[0], digest.hexdigest()[:16])


def main(krait: str, cpython: str, folder: str, *names: str) -> int:
    def result(interpreter: str, name: str, jit: str) -> str:
        environment = os.environ | {"KRAIT_JIT": jit, "PYTHONHASHSEED": "0"}
        command = [interpreter, __file__, "--run", folder, name]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else f"{interpreter}: {done.returncode} {done.stderr[-300:]}"

    failures = 0
    for name in names or PROGRAMS:
        expected = result(cpython, name, "off")
        wrong = {jit: got for jit in ("off", "on", "stress") if (got := result(krait, name, jit)) != expected}
        print(f"{name:22}{expected:28}{wrong or 'same'}", flush=True)
        failures += bool(wrong) or expected.startswith("0 ")
    return int(failures > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        run_recorded(*sys.argv[2:])
    else:
        sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
