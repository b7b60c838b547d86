import ast
import copy
import io
import marshal
import pickle
import tempfile
import tokenize
import unittest

SOURCE = """
def twice[T](value: T, /, *, times=2) -> T:
    match value:
        case [first, *_] | {"key": first}:
            return f"{first!r:>{times}}"
    return value * times
result = twice(["é"]), twice(10**30), twice(1.5j), b"\\xff", "\\ud800"
"""


class Trees(unittest.TestCase):
    def test_a_tree_compiles_to_the_same_code_as_its_source(self):
        self.assertEqual(compile(ast.parse(SOURCE), "", "exec"), compile(SOURCE, "", "exec"))

    def test_copies_are_equal(self):
        tree = ast.parse(SOURCE)
        for other in copy.deepcopy(tree), pickle.loads(pickle.dumps(tree)), copy.replace(tree):
            self.assertTrue(ast.compare(tree, other, compare_attributes=True))

    def test_omitted_fields_get_defaults(self):
        self.assertEqual(repr(ast.Call(ast.Name("f"))), "Call(func=Name(id='f', ctx=Load()), args=[], keywords=[])")

    def test_bad_trees_are_refused(self):
        cycle = ast.UnaryOp(ast.Not(), None, lineno=1, col_offset=0)
        cycle.operand = cycle
        for body, error in (cycle, RecursionError), (ast.Name("x"), TypeError), (None, ValueError):
            self.assertRaises(error, compile, ast.Expression(body), "", "eval")

    def test_marshalled_code_is_equal(self):
        code = compile(SOURCE, "", "exec")
        self.assertEqual(marshal.loads(marshal.dumps(code)), code)

    def test_a_marshalled_tuple_can_contain_itself_through_a_list(self):
        outer = ([],)
        outer[0].append(outer)
        loaded = marshal.loads(marshal.dumps(outer))
        self.assertIs(loaded[0][0], loaded)


class Tokens(unittest.TestCase):
    def test_tokens_rebuild_their_source(self):
        self.assertEqual(tokenize.untokenize(tokenize.generate_tokens(io.StringIO(SOURCE).readline)), SOURCE)

    def test_columns_count_characters(self):
        tokens = tokenize.generate_tokens(io.StringIO("é = '€'").readline)
        self.assertEqual([token.end[1] for token in tokens], [1, 3, 7, 8, 0])

    def test_syntax_error_shows_its_line_in_the_declared_encoding(self):
        source = '# coding: cp1252\nreturn "\N{EURO SIGN}"\n'.encode("cp1252")
        with tempfile.NamedTemporaryFile() as file, self.assertRaises(SyntaxError) as caught:
            file.write(source)
            file.flush()
            compile(source, file.name, "exec")
        self.assertEqual(caught.exception.text, 'return "\N{EURO SIGN}"\n')


if __name__ == "__main__":
    unittest.main()
