"""Highlights Python as HTML."""

import jinja2
from inputs import sources
from pygments import formatters, highlight, lexers

for source in sources(jinja2, 30) * 2:
    print(highlight(source, lexers.PythonLexer(), formatters.HtmlFormatter(linenos="table")))
