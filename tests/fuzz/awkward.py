"""Arguments that a built-in does not expect, and receivers of every native class.

Each is an expression, evaluated afresh for each call. `R` is the receiver, and `meddle` does something to it.
"""

import datetime
import io

# The target replaces this.
meddling = [lambda: None]


def meddle(result=None):
    meddling[0]()
    return result


def meddler(name, base=object, **results):
    """A class whose special methods meddle, and then give these results. `...` stands for what the base gives."""

    def method(name, result):
        def run(self, *args, **keywords):
            meddle()
            return getattr(base, name)(self, *args, **keywords) if result is ... else result

        return run

    return type(name, (base,), {f"__{key}__": method(f"__{key}__", result) for key, result in results.items()})


def Index(number):
    return meddler("Index", index=number)()


def Holding(**attributes):
    return type("Holding", (), {name: staticmethod(value) for name, value in attributes.items()})()


def meddling_items(*items):
    for item in items:
        yield meddle(item)


def cyclic(container):
    container.append(container) if isinstance(container, list) else container.update(a=container)
    return container


def nested(wrap):
    value = wrap(None)
    for _ in range(20_000):
        value = wrap(value)
    return value


def released():
    with memoryview(b"abcd") as view:
        return view


def started(generator):
    generator.send(None)
    return generator


def caught():
    try:
        raise ValueError(Key())
    except ValueError as error:
        return error


def function(a=1, *rest, b=2, **more):
    return meddle((a, function))


async def coroutine():
    await Holding(__await__=lambda: meddling_items(1, 2))


async def async_generator():
    yield await coroutine()


COMMON = {"hash": 1, "repr": "k", "str": "k", "format": "k", "bool": True, "del": None}
Key = meddler("Key", eq=False, lt=True, gt=False, add=1, radd=1, mul=1, rmul=1, **COMMON)
Equal = meddler("Equal", eq=True, lt=False, gt=True, **COMMON)
Dying = meddler("Dying", **{"del": None})
Real = meddler("Real", float=1.5, complex=1j, int=1, trunc=1, round=1)
Path = meddler("Path", fspath="a", bytes=b"a")
Str = meddler("Str", str, hash=..., eq=..., str=..., len=9, **{"del": None})
Int = meddler("Int", int, hash=..., eq=..., index=..., abs=None, divmod=(), rdivmod=(), mul="", rmul="")
Float = meddler("Float", float, hash=..., eq=..., float=..., mul=None, rmul=None)
Bytes = meddler("Bytes", bytes, hash=..., eq=..., len=99)
List = meddler("List", list, iter=..., len=99, getitem=...)
Tuple = meddler("Tuple", tuple, iter=..., len=99, getitem=..., hash=1)
Dict = meddler("Dict", dict, iter=..., len=99, getitem=..., setitem=..., missing=1)
Set = meddler("Set", set, iter=..., len=99, contains=True)
Buffer = meddler("Buffer", buffer=memoryview(bytearray(b"abcdefgh")), release_buffer=None)


class Sequence:
    def __init__(self, length):
        self.length = length

    def __len__(self):
        return meddle(self.length)

    def __getitem__(self, index):
        return meddle([1, 2, 3][index])

    def keys(self):
        return meddle([0, 1])


class Anything:
    """Has every ordinary method, and each gives the same result."""

    def __init__(self, result):
        self.result = result

    def __call__(self, *args, **keywords):
        return meddle(self.result)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return meddle(self)


class Raw(io.RawIOBase):
    def __init__(self, count=None):
        self.count = count

    readable = writable = seekable = lambda self: meddle(True)
    seek = tell = truncate = lambda self, *args: meddle(self.count or 0)
    readinto = write = lambda self, data: meddle(min(len(data), 3) if self.count is None else self.count)


class Zone(datetime.tzinfo):
    utcoffset = dst = lambda self, when: meddle(datetime.timedelta(hours=-23))
    tzname = lambda self, when: meddle("\ud800%")


def lines(text):
    return [item.strip() for line in text.strip().splitlines() for item in line.split(" ; ")]


INTEGERS = lines("""
    0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 7 ; 16 ; 64 ; 255 ; 256 ; 1000 ; 65536 ; 0x110000 ; True ; Int(2) ; Int(2**70) ; 2**31 - 1
    2**31 ; -(2**31) ; 2**32 ; 2**40 ; 2**61 ; 2**62 ; -(2**62) ; 2**63 - 1 ; -(2**63) ; 2**63 ; 2**64 - 1 ; 10**30
    -(10**400) ; Index(0) ; Index(1) ; Index(2) ; Index(5) ; Index(-1) ; Index(2**63 - 1)
""")
REALS = lines("""
    0.0 ; -0.0 ; 0.5 ; -1.5 ; 1e18 ; -1e19 ; 1e308 ; 5e-324 ; float('inf') ; -float('inf') ; float('nan') ; 1j ; Real()
    Float(2) ; complex('nan+infj') ; _decimal.Decimal('1.5') ; _decimal.Decimal('9e999999999')
    _decimal.Decimal('sNaN')
""")
TEXTS = lines(r"""
    '' ; 'a' ; 'b' ; 'abc def' ; '\0' ; 'é' ; '€' ; '\U0001f600a' ; '\ud800' ; 'a\udc80' ; 'é' * 5000 ; '\r\n' ; '12'
    'utf-8' ; 'utf-16' ; 'ignore' ; 'replace' ; 'big' ; 'r' ; 'w+' ; 'i' ; 'B' ; 'sha256' ; '%s%n' ; '{0}{a}' ; '%Y%Z%'
    '9999999999999' ; '.2147483647f' ; '%9999999999d' ; '<a b="c">d</a>' ; 'select f(?)' ; '__class__' ; Str('a')
    Path()
""")
BINARIES = lines(r"""
    b'' ; b'a' ; b'\0' * 16 ; b'\xff' * 9 ; b'abc def\n' * 999 ; bytes(range(256)) ; Bytes(b'ab') ; Buffer()
    released() ; bytearray() ; bytearray(b'abcd') ; bytearray(64) ; memoryview(b'abcdef')[::-2]
    memoryview(bytearray(8)).cast('i') ; memoryview(bytes(6)).cast('B', (2, 3)) ; memoryview(b'a').cast('B', ())
    array.array('d', [1, 2]) ; zlib.compress(b'a')
""")
COLLECTIONS = lines("""
    () ; [] ; {} ; set() ; (1,) ; (1, 2) ; [3, 1, 2] ; ('a', 'b') ; [b'a', b'b'] ; [(1, 2), (3, 4)] ; {'a': 1}
    {1: 'a'} ; (A(),) ; (A(), A()) ; (A(), A(), A()) ; (A(), A(), A(), A()) ; [A(), A()] ; [(A(), A())] ; {'a': A()}
    [{'id': A()}] ; (I(), I()) ; (I(), I(), I()) ; tuple(I() for _ in range(9)) ; [I()] ; [Index(1), Index(2)]
    [Key(), Key(), Equal()] ; {Key(): Dying(), Key(): 2} ; {Key(), Key()} ; {Str('a'): Key()} ; List([1, 2])
    Tuple((1, 2)) ; Dict(a=1) ; Set('ab') ; range(3) ; range(2**62) ; range(2**70) ; Sequence(3) ; Sequence(2**62)
    Sequence(0) ; meddling_items(1, 2, 3) ; meddling_items('a', 'b') ; meddling_items(b'a', b'b')
    meddling_items((1, 2), (3, 4)) ; cyclic([]) ; cyclic({}) ; nested(lambda x: [x]) ; nested(lambda x: (x,))
    Holding(__iter__=lambda: iter('a'), __length_hint__=lambda: 2**62) ; slice(None) ; slice(I(), I())
    slice(I(), I(), I()) ; slice(None, None, Index(2)) ; slice(Index(1), Index(5))
""")
OTHERS = lines("""
    None ; None ; R ; R ; R ; [R] ; type(R) ; another() ; another() ; any_receiver() ; object() ; ... ; Key() ; Equal()
    Dying() ; int ; str ; dict ; type ; tuple ; Key ; ValueError ; caught() ; function ; function.__code__ ; len
    Zone() ; Anything(None) ; Anything(1) ; Anything('a') ; Anything(b'a') ; Anything(A()) ; Anything(A())
    Anything((A(), I())) ; Raw() ; Raw(I()) ; io.BytesIO(b'abc') ; io.StringIO('abc') ; sys._getframe()
    types.ModuleType('m')
""")
KINDS = [INTEGERS, REALS, TEXTS, BINARIES, COLLECTIONS, OTHERS]

RECEIVERS = lines(r"""
    5 ; 2**70 ; -(2**62) ; 1.5 ; 1e300 ; 1 + 2j ; 'abc def' ; 'é€\U0001f600 %s {}' ; b'abc def %s'
    bytearray(b'abc def %b') ; [Key(), Dying(), Key(), 1, 2] ; list(range(40)) ; (Key(), 1)
    {Key(): Dying(), Key(): 1, 'a': Key()} ; {'a': 1, 'b': 2} ; {Key(), Key(), 1} ; frozenset({Key(), 1})
    range(1, 9, 2) ; range(-(2**63), 2**63 - 1, 2**62) ; slice(1, I(), I()) ; memoryview(bytearray(16))
    memoryview(bytearray(16)).cast('i', (2, 2)) ; memoryview(bytearray(16)).cast('d')[::-1] ; {Key(): Key()}.keys()
    {Key(): Key()}.items() ; {1: Key()}.values() ; types.MappingProxyType({Key(): 1}) ; iter([1, 2]) ; iter((1, 2))
    iter('aé') ; iter(b'ab') ; iter(bytearray(2)) ; iter(range(5)) ; iter(range(2**70)) ; iter({1: 2}) ; iter({1})
    iter(Sequence(3)) ; iter(function, 1) ; reversed([1, 2]) ; reversed(Sequence(3)) ; enumerate(meddling_items(1, 2))
    zip(meddling_items(1, 2), 'ab') ; map(function, 'ab') ; filter(function, 'ab') ; meddling_items(1, 2)
    started(meddling_items(1, 2)) ; coroutine() ; started(coroutine()) ; async_generator()
    async_generator().asend(None) ; async_generator().athrow(ValueError) ; coroutine().__await__()
    anext(async_generator(), 1) ; types.FunctionType(function.__code__, globals()) ; function.__code__
    types.MethodType(function, 1) ; types.CellType(1) ; property(function, function) ; classmethod(function)
    staticmethod(function) ; super(Key, Key()) ; [].append ; [].__len__ ; list.append ; list.__len__
    vars(dict)['fromkeys'] ; vars(type)['__name__'] ; vars(slice)['start'] ; type('C', (), {'a': Dying()})
    type('C', (), {'__slots__': ['a']})() ; Key() ; types.ModuleType('m') ; types.SimpleNamespace(a=Key())
    caught().__traceback__ ; started(meddling_items(1)).gi_frame ; caught().__traceback__.tb_frame.f_locals
    list[typing.TypeVar('T')] ; int | list[typing.TypeVar('T')] ; typing.TypeVar('T') ; typing.ParamSpec('P')
    tuple[*typing.TypeVarTuple('T')] ; typing.TypeVarTuple('T') ; typing.TypeAliasType('A', int) ; eval("t'a{1}b'")
    caught() ; OSError(2, 'a', 'b') ; SyntaxError('a', ('f', 1, 2, 'text'))
    ExceptionGroup('a', [caught(), KeyError()]) ; UnicodeDecodeError('a', b'abc', I() and 1, 2, 'r')
    UnicodeEncodeError('a', 'abc', 1, 2, 'r') ; UnicodeTranslateError('abc', 1, 2, 'r') ; _weakref.ref(Key(), function)
    _weakref.proxy(function) ; time.gmtime(0) ; posix.stat('.') ; posix.scandir('.')
    _collections.deque([Key(), Dying(), Key()]) ; _collections.deque(range(99), 99) ; iter(_collections.deque('ab'))
    _collections.OrderedDict({Key(): Dying(), Key(): 1, 'a': 2}) ; _collections.defaultdict(function, {Key(): 1})
    array.array('i', range(9)) ; array.array('w', 'abc') ; array.array('d', [1]) ; array.array('B', b'abc')
    mmap.mmap(-1, 64) ; itertools.chain(meddling_items(1), 'a') ; itertools.cycle(meddling_items(1))
    itertools.tee(meddling_items(1, 2))[0] ; itertools.groupby([Key(), Equal(), Key()]) ; itertools.product('ab', 'c')
    itertools.permutations('abc', 2) ; itertools.combinations('abc', 2) ; itertools.islice(meddling_items(1, 2), 9)
    itertools.pairwise(meddling_items(1, 2)) ; itertools.zip_longest(meddling_items(1), 'ab')
    itertools.accumulate([Key(), Key()]) ; itertools.batched(meddling_items(1), 2)
    _functools.partial(function, _functools.Placeholder, Key(), a=Key()) ; functools.lru_cache(2)(function)
    functools.cmp_to_key(function)(1) ; _operator.itemgetter(Key(), 1) ; _operator.attrgetter('a.b')
    _operator.methodcaller('a', Key()) ; io.BytesIO(b'abc\ndef') ; io.StringIO('abc\r\né', None) ; io.FileIO('a', 'w+')
    open('a', 'w+b') ; open('a', 'w+') ; io.BufferedReader(Raw(), 4) ; io.BufferedWriter(Raw(), 4)
    io.BufferedRandom(Raw(), 4) ; io.BufferedRandom(Raw(I())) ; io.BufferedRWPair(Raw(), Raw())
    io.TextIOWrapper(Raw(), 'utf-8') ; io.TextIOWrapper(io.BytesIO(b'a\0b\0'), 'utf-16-le')
    io.IncrementalNewlineDecoder(Anything(A()), True) ; _struct.Struct('2i3s')
    _struct.Struct('b').iter_unpack(bytearray(2)) ; re.compile('(a)|(?P<b>.)') ; re.compile(b'(a*)')
    re.match('(a)(?P<b>x)?', 'ab') ; re.match(b'(a+)', bytearray(b'aa')) ; re.compile('.').scanner('ab')
    _csv.reader(meddling_items('a,"b', 'c"')) ; _csv.writer(Anything(1))
    _json.make_scanner(json.JSONDecoder(object_hook=function))
    _json.make_encoder({}, function, _json.encode_basestring, None, ':', ',', True, False, True)
    _pickle.Pickler(Anything(1)) ; _pickle.Unpickler(io.BytesIO(b'(lp0\nI1\na.')) ; _pickle.Pickler(Anything(1)).memo
    _pickle.PickleBuffer(bytearray(4)) ; _random.Random(1) ; _decimal.Decimal('-12.50')
    _decimal.Decimal('1e-999999999') ; _decimal.Context() ; _decimal.Context().flags ; datetime.date.max
    datetime.datetime.min ; datetime.datetime(9999, 12, 31, 23, tzinfo=Zone()) ; datetime.time(1, tzinfo=Zone())
    datetime.timedelta.max ; datetime.timedelta(-1, 1, 1) ; datetime.timezone(datetime.timedelta(hours=1)) ; Zone()
    _contextvars.ContextVar('a') ; _contextvars.copy_context() ; _contextvars.ContextVar('a').set(Dying())
    _queue.SimpleQueue() ; _thread.allocate_lock() ; _thread.RLock() ; _thread._local() ; _lsprof.Profiler(function)
    select.poll() ; select.epoll() ; _asyncio.Future(loop=Anything(False))
    _asyncio.Task(coroutine(), loop=Anything(False)) ; iter(_asyncio.Future(loop=Anything(False))) ; zlib.compressobj()
    zlib.decompressobj() ; zlib._ZlibDecompressor() ; _bz2.BZ2Compressor(1) ; _bz2.BZ2Decompressor()
    _lzma.LZMACompressor(preset=0) ; _lzma.LZMADecompressor() ; _zstd.ZstdCompressor() ; _zstd.ZstdDecompressor()
    _zstd.ZstdDict(bytes(9), is_raw=True) ; hashlib.sha256() ; hashlib.shake_128() ; hashlib.blake2b()
    _sha3.shake_128() ; _hashlib.hmac_new(b'k', digestmod='sha1') ; codecs.getincrementalencoder('iso2022_jp')()
    codecs.getincrementaldecoder('gb18030')() ; codecs.getreader('big5')(Anything(b'\xa4'))
    codecs.getwriter('euc_kr')(Anything(1)) ; codecs.getencoder('hz').__self__ ; unicodedata.ucd_3_2_0
    ast.parse('f(a + 1)') ; ET.XML('<a b="c">d<e/>f<g/><e/></a>') ; ET.Element(Key(), {Key(): 1}) ; ET.TreeBuilder()
    ET.TreeBuilder(Anything(A())) ; ET.XMLParser() ; ET.XMLParser(target=Anything(1)) ; ET.XML('<a><b/></a>').iter()
    pyexpat.ParserCreate() ; expat_parser() ; database() ; database().execute('select f(a) from t')
    database().blobopen('t', 'a', 1) ; _sqlite3.Row(database().execute('select 1'), (1,)) ; _ssl.MemoryBIO()
    _ssl._SSLContext(16) ; _ssl._SSLContext(16)._wrap_bio(_ssl.MemoryBIO(), _ssl.MemoryBIO(), False, 'localhost')
    _socket.socketpair()[0] ; _tokenize.TokenizerIter(meddling_items('a = (\n', '1)').__next__, extra_tokens=True)
""")


def database():
    import sqlite3

    connection = sqlite3.connect(":memory:")
    connection.create_function("f", -1, lambda *args: meddle(1))
    connection.executescript("create table t(a); insert into t values (zeroblob(9)), (2), ('a')")
    return connection


def expat_parser():
    import pyexpat

    parser = pyexpat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = parser.CharacterDataHandler = parser.DefaultHandler = function
    return parser
