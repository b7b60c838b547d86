"""Parses queries with a grammar made of pyparsing's combinators."""

import random

import pyparsing as pp
from inputs import words

name = pp.common.identifier
operand = pp.common.number | pp.QuotedString("'") | name
levels = [pp.one_of("* /"), pp.one_of("+ -"), pp.one_of("< > = <= >="), pp.CaselessKeyword("and")]
condition = pp.infix_notation(operand, [(operator, 2, pp.OpAssoc.LEFT) for operator in levels])
query = pp.CaselessKeyword("select") + pp.Group(pp.DelimitedList(name)) + "from" + name + "where" + condition
generator = random.Random(1)
for number in range(1000):
    text = "select {}, {} from {} where {} * 2 + 1.5 >= {number} and {} = '{}'"
    print(query.parse_string(text.format(*words(generator, 6), number=number), parse_all=True).as_list())
