"""Inputs that are the same on every interpreter."""

import random
from pathlib import Path
from types import ModuleType

WORDS = """time year people way day thing woman life child world school state family student group country problem
    hand part place case week company system program question work number night point home water room"""


def sources(package: ModuleType, count: int) -> list[str]:
    """The text of the first files of an installed package."""
    paths = sorted(Path(package.__path__[0]).glob("*.py"))[:count]
    return [path.read_text(encoding="utf-8") for path in paths]


def words(generator: random.Random, count: int) -> list[str]:
    return generator.choices(WORDS.split(), k=count)


def records(count: int) -> list[dict]:
    generator = random.Random(1)
    return [
        {
            "id": number,
            "name": " ".join(words(generator, 2)).title(),
            "price": round(generator.uniform(1, 500), 2),
            "tags": words(generator, generator.randrange(4)),
            "sold": generator.random() < 0.3,
        }
        for number in range(count)
    ]
