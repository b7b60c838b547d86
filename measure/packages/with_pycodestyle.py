"""Checks the style of Python source."""

import pycodestyle
import rich
from inputs import sources

for number, source in enumerate(sources(rich, 78)):
    print(pycodestyle.Checker(f"{number}.py", source.splitlines(keepends=True)).check_all())
