"""The stages that the standard library can show: tokens, the syntax tree and bytecode."""

import ast
import dis
import io
import textwrap
import tokenize
import warnings
from collections.abc import Iterator
from types import CodeType


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def show(source: bytes, filename: str, is_command: bool) -> tuple[str, tuple[CodeType, ...]]:
    """Return the text of as many stages as the source gets through, and its code objects."""
    warnings.simplefilter("ignore")  # The real run gives them.
    out = io.StringIO()
    try:
        print("== Tokens ==", file=out)
        if is_command:
            program: str | bytes = textwrap.dedent(source.decode()) + "\n"
            tokens = tokenize.generate_tokens(io.StringIO(str(program)).readline)
        else:
            program, tokens = source, tokenize.tokenize(io.BytesIO(source).readline)
        for token in tokens:
            line, column = token.start
            print(f"{line:>4}:{column:<4}{tokenize.tok_name[token.exact_type]:<16} {token.string!r}", file=out)
        print("\n== Syntax tree ==", file=out)
        print(ast.dump(ast.parse(program, filename), indent=2), file=out)
        codes = tuple(code_objects(compile(program, filename, "exec", dont_inherit=True)))
        for code in codes:
            print(f"\n== Bytecode of {code.co_qualname} ==", file=out)
            dis.dis(code, file=out, depth=0)
    except (SyntaxError, tokenize.TokenError, ValueError, RecursionError, MemoryError) as error:
        print(f"No further: {type(error).__name__}: {error}", file=out)
        return out.getvalue(), ()
    return out.getvalue(), codes
