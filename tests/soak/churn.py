"""Work that makes and drops code, classes and threads for each request."""

from concurrent.futures import ThreadPoolExecutor

# Enough for the JIT to compile the loop.
PASSES = 5000
SOURCE = """
class Scale{number}:
    def apply(self, value):
        return value * {number}

def total(scale):
    result = 0
    for value in range({passes}):
        result += scale.apply(value)
    return result
"""


def total(number):
    names = {}
    exec(SOURCE.format(number=number, passes=PASSES), names)
    return names["total"](names[f"Scale{number}"]())


def totals_in_threads(number):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(total, [number, number + 1]))


def expected_totals(number):
    return [factor * PASSES * (PASSES - 1) // 2 for factor in (number, number + 1)]
