"""Checks the sources of two packages."""

import sys

import jinja2
import rich
from inputs import sources
from pyflakes import api, reporter

for source in sources(rich, 80) + sources(jinja2, 30):
    print(api.check(source, "module.py", reporter.Reporter(sys.stdout, sys.stdout)))
