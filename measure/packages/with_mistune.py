"""Turns Markdown into HTML."""

import random

import mistune
from inputs import words

generator = random.Random(1)
BLOCKS = [
    "## {} {}",
    "The *{}* of a **{}** has `{}`, and a [{}](https://example.org/{}) too.\nIt ends with ~~{}~~.",
    "- {} {}\n- {}\n  1. {}\n  2. _{}_",
    "> {} {}\n> {}",
    "| {} | {} |\n|---|--:|\n| {} | {} |",
    "```python\n{} = {}\n```",
]
for _ in range(150):
    print(mistune.html("\n\n".join(generator.choice(BLOCKS).format(*words(generator, 6)) for _ in range(200))))
