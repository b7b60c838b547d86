"""Builds parsers for JSON, and parses with both of lark's algorithms."""

import json

import lark
from inputs import records

GRAMMAR = r"""
    ?start: value
    ?value: object | array | ESCAPED_STRING -> text | SIGNED_NUMBER -> number | "true" -> yes | "false" -> no
    array: "[" [value ("," value)*] "]"
    object: "{" [pair ("," pair)*] "}"
    pair: ESCAPED_STRING ":" value
    %import common (ESCAPED_STRING, SIGNED_NUMBER, WS)
    %ignore WS
"""
for algorithm, count in [("lalr", 4000), ("earley", 250)]:
    print(lark.Lark(GRAMMAR, parser=algorithm, lexer="basic").parse(json.dumps(records(count))).pretty())
