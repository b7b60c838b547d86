"""Renders a long Markdown document."""

import random

from inputs import words
from markdown_it import MarkdownIt

SPANS = ["{}"] * 12 + ["*{}*", "**{}**", "`{}`", "[{}](/page)", "{} &amp;", "<b>{}</b>"]
BLOCKS = [
    "## {0}",
    "{0}\n{1}",
    "- {0}\n- {1}\n  - {0}",
    "> {0}\n> {1}",
    "```\n{0}\n```",
    "| a | b |\n|-|-|\n| {0} | {1} |",
]
generator = random.Random(1)


def line() -> str:
    return " ".join(generator.choice(SPANS).format(word) for word in words(generator, 12))


document = "\n\n".join(generator.choice(BLOCKS).format(line(), line()) for _ in range(4000))
print(MarkdownIt().enable("table").render(document))
