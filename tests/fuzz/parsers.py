"""A target for each parser: samples, the pieces that mutations insert, and a function from an input to its answer."""

import ast
import codecs
import collections
import csv
import datetime
import decimal
import functools
import importlib
import io
import json
import marshal
import pickle
import pyexpat
import re
import struct
import tokenize
import types
from xml.etree import ElementTree

# CPython imports these at their first use, by when it can see no files.
for module in "unicodedata", "_pydecimal":
    importlib.import_module(module)

BATCH = 300
TARGETS = {}
CHARACTERS = [*"0019aezAZ_ \t\n\r\0\\\"'.,-+é€\U0001f600\ud800\x85\u0663", "2147483648", "9" * 20]
BYTES = [bytes([byte]) for byte in range(256)] + [b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\xff" * 8, bytes(4)]


def mutate(choice, samples, pieces):
    data = choice.choice(samples)
    pieces = [pieces or BYTES, BYTES if isinstance(data, bytes) else CHARACTERS]
    for _ in range(choice.choice([1, 1, 1, 2, 2, 3, 6])):
        start, other = choice.randint(0, len(data)), choice.choice(samples)
        end, offset = start + choice.choice([0, 0, 1, 1, 2, 4, 12]), choice.randint(0, len(other))
        match choice.randrange(10):
            case 0:
                middle = data[:0]
            case 1 | 2:
                middle = other[offset : offset + choice.randint(1, 30)]
            case 3:
                middle = data[start:end] * choice.choice([2, 2, 3, 3, 50, 3000])
            case kind:
                middle = choice.choice(pieces[kind > 7])
        data = data[:start] + middle + data[end:]
    return data


def target(samples, pieces=(), *options):
    """The function gets a mutated sample and one of each list of options."""

    def register(parse):
        def inputs(choice, _):
            for _ in range(BATCH):
                arguments = mutate(choice, samples, pieces), *map(choice.choice, options)
                yield ascii(arguments), functools.partial(answer, parse, arguments)

        TARGETS[parse.__name__.removeprefix("parse_")] = inputs

    return register


def answer(parse, arguments):
    return re.sub(" at 0x[0-9a-f]+", "", ascii(parse(*arguments)))


def attempt(function, *arguments):
    """For a part of an answer that may well be refused."""
    try:
        return function(*arguments)
    except ValueError, TypeError, ArithmeticError, LookupError, AttributeError, struct.error:
        return "refused"


def canonical(value):
    """The value without the order of its sets."""
    match value:
        case set() | frozenset():
            return type(value).__name__, sorted(ascii(canonical(item)) for item in value)
        case list() | tuple():
            return type(value).__name__, [canonical(item) for item in value]
        case dict():
            return type(value).__name__, [canonical(item) for item in value.items()]
        case types.CodeType():
            return value.co_name, value.co_names, value.co_varnames, canonical(value.co_consts)
    return value


SOURCES = [
    "def f[T: int, *U, **P](a, /, b=1, *c: *U, d: T = 2, **e) -> None:\n    'doc'\n    return lambda x=a: (yield)\n",
    "class C(B, k=1):\n    x: int = 1\n    @d\n    async def m(self):\n        async with a as b: await super().m()\n",
    "try:\n    a\nexcept* (A, B) as e:\n    raise X from e\nelse:\n    del a.b[1:2, ...], c\nfinally:\n    pass\n",
    "match a:\n    case [1, *r] | {'k': -1+2j, **r} if r: pass\n    case C(x, y=None) as z: pass\n    case _: pass\n",
    "x = f'{a!r:>{w}.2f} {b=} {{' rf'\\d{c}' f'''{'q'\n}'''\ny = t'{a:{b}}\\N{DASH}'\n",
    "for i, *j in k:\n\tif i: continue\n\telif j: break\nelse:\n\twhile (n := 0x_f + 1e-3j ** -0o7): n //= 2\n",
    "from .a import (b as c, d)\nimport e.f\nglobal g\ntype A[T = int] = list[T]\nassert a < b is not c, b'\\x00'\n",
    "def f():\n  x = 1\n  def g():\n    nonlocal x\n"
    "    try: return [x for x in {a: b async for a in x} if x]\n    finally: x\n",
    "with (a as b, c as (d, e)): print(*a, **{**b, 1: {*c}}, k=a if b else not ~c @ d) # comment\\\n",
    "# coding: latin-1\na = 2 ** 8 << 3, 'é' * 3, (1, 2)[0], '%s %5r' % (a, b), \\\n  1 in [1, 2], -0.0\r\n",
]
WORDS = (
    "( ) [ ] { } : ; = := * ** , . ! @ -> ''' f' t\" # if else for in lambda yield await async return class __debug__"
)


@target(SOURCES, [*WORDS.split(), "\n    ", "\\\n", "\f"], ["exec", "exec", "exec", "single"], [False, False, True])
def parse_source(text, mode, as_bytes):
    source = text.encode() if as_bytes else text
    try:
        tokens = [tuple(token)[:4] for token in tokenize.generate_tokens(io.StringIO(text, newline=None).readline)]
    except tokenize.TokenError, SyntaxError:
        tokens = None
    compile(source, "<fuzz>", mode)
    tree = ast.parse(source, mode=mode)
    compile(tree, "<fuzz>", mode)
    return ast.dump(tree, include_attributes=True), tokens


SHARED = [1.5, "é"]
VALUES = [
    [None, True, ..., 1, -(2**31), 2**70, 1.5, 2j, "a", "é\ud800", b"b"],
    {"a": (SHARED, SHARED), (): {1}, 2: frozenset({3})},
]
MARSHALLED = [marshal.dumps(value, version) for value in VALUES for version in range(6)]


@target([*MARSHALLED, marshal.dumps(compile(SOURCES[0], "f", "exec")), marshal.dumps([slice(1, 2)])])
def parse_marshal(data):
    return canonical(marshal.loads(data))


class Record:
    def __init__(self, *arguments):
        self.arguments = arguments

    def __repr__(self):
        return f"Record({canonical(vars(self))})"


class Unpickler(pickle.Unpickler):
    """It calls nothing but a few harmless classes."""

    KNOWN = [Record, set, frozenset, complex, collections.OrderedDict, collections.deque, datetime.date, datetime.time]

    def find_class(self, module, name):
        return {kind.__name__: kind for kind in self.KNOWN}.get(name, Record)

    def persistent_load(self, key):
        return key


INSTANCES = [Record(1), collections.OrderedDict(a=1), datetime.date(2000, 1, 2), datetime.time(1), bytearray(b"a")]


@target([pickle.dumps(value, protocol) for value in [*VALUES, INSTANCES] for protocol in range(6)])
def parse_pickle(data):
    return canonical(Unpickler(io.BytesIO(data), buffers=[b"a"]).load())


PATTERNS = [
    r"(a|ab)(c|bcd)*?(d*)\b",
    r"(?P<n>[a-c\d]+)\s(?P=n)?(?(n)x|.)$",
    r"^(?:(a)|b|(é)){1,3}+(?<!c)(?=\w)",
    r"(?i:[^ß-ſk]A)(?>a*|b)\B\1?",
    r"((a*)*|(b?)+?){2,}(?!\Z)[\W_]",
    r"ab.*c|abd|.{2}?(?<=b )",
]
SUBJECTS = ["", "abcd abcd", "aab ab\nabx", "ééaK ſß\U0001f600b_1", "aaaaaaaabc", "b a1 a1x\n"]


@target(PATTERNS, [*"()[]|*+?^$.abc", "()", "{0}", "{2}", r"\1", r"\b"], SUBJECTS, [0, 0, 2, 8, 16, 64, 258], [0, 0, 2])
def parse_regex(pattern, subject, flags, start):
    pattern = re.compile(pattern, flags)
    found = [pattern.fullmatch(subject, start), *pattern.finditer(subject, start)]
    spans = [match and (match.regs, match.lastindex) for match in found]
    return spans, pattern.sub(r"<\g<0>>", subject), pattern.split(subject)


FORMATS = [
    "*^+#012,.3f",
    "z10.4_g",
    "#_x",
    "é<5.2s",
    "=08n",
    ".0%",
    "c",
    "{0!r:>{1}} {a.real}{{",
    "%-+5.3d",
    "%(a)#.9g%%",
]
FORMATTED = ["0", "-12345678", "10**25", "True", "-0.0", "1234.5678", "1e-7", "1e22", "float('nan')", "1.5-2j", "'aé'"]
FORMATTED += ["decimal.Decimal('-1234.5650')", "decimal.Decimal('1e9')", "{'a': 2.5}"]


@target(FORMATS, [*"<>=^+- z#0,_.bcdeEfFgGnosxXra%{}[]!:*()15"], FORMATTED, range(4))
def parse_format(text, expression, way):
    value = eval(expression)
    ways = [
        lambda: format(value, text),
        lambda: text.format(value, 7, a=value),
        lambda: text % value,
        lambda: text.encode() % value,
    ]
    result = ways[way]()
    return result if len(result) < 1000 else len(result)


@target(
    ["<2hI3sq", "@bPi0l?", ">e f d 5p", "=xBHLQ", "nNc", "!FD"], [*"@=<>!xcbB?hHiIlLqQnNefdspPFD023"], [0, 100, 200]
)
def parse_struct(text, first):
    layout = struct.Struct(text)
    if layout.size > 1000:
        return layout.size
    values = layout.unpack(bytes((first + 7 * index) % 256 for index in range(layout.size)))
    return values, layout.pack(*values), attempt(layout.pack, *[first for _ in values])


DOCUMENTS = [
    '{"a": [1, -2.5e+3, true, null], "b\\n": {"\\ud83d\\ude00é": NaN}}',
    '[0, -Infinity, "\\u00e9\\/", 1E400, {}]',
]


@target(DOCUMENTS, [*'[]{}:,"eE', "\\u", "\\ud800", "false", "[]"], [True, False], [None, 1])
def parse_json(text, strict, indent):
    value = json.loads(text, strict=strict)
    return value, json.dumps(value, ensure_ascii=strict, indent=indent, sort_keys=not strict)


DIALECTS = [{}, {"strict": True}, {"escapechar": "\\", "doublequote": False}, {"skipinitialspace": True}]
DIALECTS += [{"delimiter": " ", "quotechar": "é"}, {"escapechar": "\\", "lineterminator": "a"}]


@target(['a,"b ""c""",1.5\r\n,"d\ne", f\\,\n', '1,2,"",\n\n"3"'], [*',"\\\n\r '], DIALECTS, range(6))
def parse_csv(text, dialect, quoting):
    rows, output = list(csv.reader(io.StringIO(text, newline=""), quoting=quoting, **dialect)), io.StringIO()
    csv.writer(output, quoting=quoting, **dialect).writerows(rows)
    return rows, output.getvalue()


XML = [
    b'<?xml version="1.0" encoding="utf-8"?><a xmlns="u" xmlns:p="v" p:b="&lt;&#233; c">t<![CDATA[<]]>'
    b"<!--c--><p:d/>\r\n</a>",
    b'<!DOCTYPE a [<!ENTITY e "<b>&f;</b>"><!ENTITY f "x"><!ATTLIST a i NMTOKENS " d  e"><!ELEMENT a (b|c)*>]>'
    b"<a>&e;<?p q?></a>",
    b'<!DOCTYPE a SYSTEM "s" [<!NOTATION n PUBLIC "p"><!ENTITY % p "<!ENTITY g \'h\'>">%p;]>'
    b"<a b='\t'>&g;\xc3\xa9</a>",
    "<a b='é'>\U0001f600</a>".encode("utf-16"),
]
HANDLERS = (
    "StartElement EndElement CharacterData Comment ProcessingInstruction StartNamespaceDecl EntityDecl AttlistDecl"
)
HANDLERS += " ElementDecl NotationDecl StartDoctypeDecl XmlDecl SkippedEntity StartCdataSection"


@target(XML, b"< > / & ; \" ' = ]]> <b/> &e; &#x10; %p; <!-- : xml ( ) #PCDATA".split(), [None, " "], [1, 7, 9999])
def parse_xml(data, separator, step):
    parser, events = pyexpat.ParserCreate(namespace_separator=separator), []
    parser.buffer_text = True
    for name in HANDLERS.split():
        setattr(parser, f"{name}Handler", lambda *details, name=name: events.append((name, *details)))
    for start in range(0, len(data), step):
        parser.Parse(data[start : start + step])
    parser.Parse(b"", True)
    # Text is cut wherever the parser likes.
    text = "".join(event[1] for event in events if event[0] == "CharacterData")
    events = [event for event in events if event[0] != "CharacterData"]
    return text, events, separator and ElementTree.tostring(ElementTree.fromstring(data))


ENCODINGS = """utf-8 utf-8-sig utf-7 utf-16 utf-16-be utf-32 utf-32-le ascii latin-1 cp1252 unicode_escape
    raw_unicode_escape shift_jis cp932 euc_jp euc_jis_2004 shift_jisx0213 iso2022_jp iso2022_jp_2 iso2022_jp_2004
    iso2022_kr euc_kr cp949 johab gb2312 gbk gb18030 hz big5 cp950 big5hkscs""".split()
ERRORS = ["strict", "ignore", "replace", "backslashreplace", "surrogateescape", "surrogatepass"]
ENCODED = [codecs.encode("a+é\\€ 日本語か゚ 한글 Ê̄\U00020089\n", encoding, "replace") for encoding in ENCODINGS]


@target([*ENCODED, rb"\N{DIGIT ONE}\x41\101\U0001f600"], [], ENCODINGS, ERRORS, [1, 3])
def parse_codecs(data, encoding, errors, step):
    text, decoder = attempt(data.decode, encoding, errors), codecs.getincrementaldecoder(encoding)(errors)
    # CPython's incremental CJK decoders lose what follows a bad byte in an unfinished sequence at the very end.
    pieces = [data[start : start + step] for start in range(0, len(data), step)] + [bytes(4)]
    streamed = attempt(lambda: "".join(map(decoder.decode, pieces)) + decoder.decode(b"", True))
    return text, streamed, [attempt(each.encode, encoding, errors) for each in (text, data.decode(errors="replace"))]


NUMBERS = ["-1234.5650", "1_0e-7", "9.999999999999999999999999999E+999", ".5", "0E+3", "Infinity", "sNaN12", "1e-1005"]
OPERATIONS = """add subtract multiply divide divide_int remainder remainder_near quantize compare_total max_mag
    next_toward scaleb rotate logical_or sqrt ln log10 exp normalize to_integral_exact next_plus logb
    to_eng_string""".split()
ROUNDINGS = [getattr(decimal, name) for name in sorted(vars(decimal)) if name.startswith("ROUND_")]


@target(NUMBERS, [*"0123456789.eE-", "000", "999"], OPERATIONS, [*NUMBERS, "3", "-7"], [1, 9, 28, 60], ROUNDINGS)
def parse_decimal(text, operation, other, precision, rounding):
    number, context = decimal.Decimal(text), decimal.Context(precision, rounding, -999, 999, traps=[])
    is_binary = OPERATIONS.index(operation) < OPERATIONS.index("sqrt")
    result = getattr(context, operation)(*[number, decimal.Decimal(other)][: 1 + is_binary])
    return number, result, sorted(flag.__name__ for flag, is_set in context.flags.items() if is_set)
