"""Checks that pyperformance's programs compute the same on Krait, in each mode of its JIT, as on CPython.

    python3 measure/results.py KRAIT CPYTHON BENCHMARKS [NAME ...]

BENCHMARKS is pyperformance's folder of bm_* programs, and PYTHONPATH must reach pyaes. Most of the programs throw their
results away, so the variables of their outermost functions are recorded whenever those return.
"""

import argparse
import ast
import hashlib
import os
import subprocess
import sys
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path

# By name: the program and its arguments, the loops to run, and the functions to record.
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
}
TIMINGS = {"t0", "dt"}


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
            if isinstance(item, (set, frozenset)):
                yield from sorted("".join(describe(member)) for member in item)
            elif isinstance(item, (list, tuple, dict)):
                pending += [*item, *item.values()] if isinstance(item, dict) else item
            elif type(item).__module__ == "__main__":
                pending += [getattr(item, name) for name in getattr(item, "__slots__", None) or sorted(vars(item))]


def run_recorded(folder: str, name: str) -> None:
    """Runs one program in this process, and prints a digest of what it computed."""
    program, loops, recorded = PROGRAMS[name]
    directory, *arguments = program.split()
    path = Path(folder, f"bm_{directory}", "run_benchmark.py")
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name in recorded.split():
            recording = ast.parse("record_variables(locals())").body
            node.body = [ast.Try(body=node.body, handlers=[], orelse=[], finalbody=recording)]
    digest, pieces = hashlib.sha256(), [0]

    def record(value: object) -> None:
        for piece in describe(value):
            digest.update(piece.encode())
            pieces[0] += 1

    class Runner:
        def __init__(self, *_: object, **__: object) -> None:
            self.argparser, self.metadata = argparse.ArgumentParser(), {}

        def parse_args(self) -> argparse.Namespace:
            self.args = self.argparser.parse_args(arguments)
            return self.args

        def bench_func(self, _name: str, function: Callable[..., object], *args: object) -> None:
            record([function(*args) for _ in range(loops)])

        def bench_time_func(self, _name: str, function: Callable[..., object], *args: object) -> None:
            function(loops, *args)

    sys.modules["pyperf"] = types.SimpleNamespace(Runner=Runner, perf_counter=time.perf_counter)
    names = {"__name__": "__main__", "__file__": str(path)}
    names["record_variables"] = lambda variables: record({k: variables[k] for k in sorted(variables.keys() - TIMINGS)})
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
        failures += bool(wrong)
    return int(failures > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        run_recorded(*sys.argv[2:])
    else:
        sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
