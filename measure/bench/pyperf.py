"""The part of pyperf's interface that pyperformance's programs use, doing a fixed amount of work.

It times nothing: compare.py times the whole process, start-up and warm-up included.
"""

import argparse
import os
import sys
from collections.abc import Callable
from time import perf_counter  # noqa: F401  (the programs call pyperf.perf_counter)

LOOPS = int(os.environ["BENCH_LOOPS"])
FINISHED = f"finished {LOOPS} loops"


def python_implementation() -> str:
    return sys.implementation.name


class Runner:
    def __init__(self, *_args: object, **_options: object) -> None:
        self.argparser = argparse.ArgumentParser()
        self.argparser.set_defaults(worker=True)
        self.metadata = {}
        self.args = None

    def parse_args(self) -> argparse.Namespace:
        self.args = self.argparser.parse_args()
        return self.args

    def bench_func(self, _name: str, func: Callable, *args: object, **_options: object) -> None:
        for _ in range(LOOPS):
            func(*args)
        print(FINISHED)

    def bench_time_func(self, _name: str, func: Callable, *args: object, **_options: object) -> None:
        func(LOOPS, *args)
        print(FINISHED)

    def bench_async_func(self, _name: str, func: Callable, *args: object, **_options: object) -> None:
        import asyncio

        for _ in range(LOOPS):
            asyncio.run(func(*args))
        print(FINISHED)
