"""Parses Python source with parso, and looks for errors in it."""

import parso
import rich
from inputs import sources

grammar = parso.load_grammar(version="3.13")
for source in sources(rich, 78):
    tree = grammar.parse(source)
    print(len(tree.get_used_names()), len(grammar.iter_errors(tree)), tree.get_code() == source)
