"""Parsing, validating and serialising."""

import dataclasses
import datetime
import decimal
import enum
import io
import pickle
import uuid

DATA = {"numbers": [0, -7, 2**40, 1.5, -0.0, 1e300], "text": ["plain", "é€\U0001f40d"], "none": None, "yes": True}


@dataclasses.dataclass(slots=True)
class Point:
    x: float
    y: int


def lxml_job():
    from lxml import etree, html, objectify

    root = etree.XML("<shop>" + "".join(f'<item n="{n}">é{n}</item>' for n in range(20)) + "</shop>")
    style = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:template match="/"><sum><xsl:value-of select="sum(//@n)"/></sum></xsl:template></xsl:stylesheet>"""
    try:
        etree.XML("<a><b></a>")
    except etree.XMLSyntaxError as error:
        failure = error.msg, error.position
    return [
        root.xpath("item[odd(number(@n))]/text()", extensions={(None, "odd"): lambda _, n: n % 2 == 1}),
        str(etree.XSLT(etree.XML(style))(root)),
        [element.get("n") for _, element in etree.iterparse(io.BytesIO(etree.tostring(root)), tag="item")],
        html.tostring(html.fromstring("<p>one<p>two & <b>three")),
        objectify.XML("<a><b>1</b><b>2.5</b></a>").b[1] + 1,
        failure,
    ]


def pydantic_core_job():
    import pydantic

    class Colour(enum.Enum):
        RED = "red"

    class Order(pydantic.BaseModel):
        id: uuid.UUID
        placed: datetime.datetime
        total: decimal.Decimal = pydantic.Field(gt=0)
        colour: Colour
        where: Point
        parts: list["Order"] = []

        @pydantic.field_validator("total")
        @classmethod
        def rounded(cls, total):
            return round(total, 2)

    given = {"id": "0" * 32, "placed": "2024-02-29T12:00+01:00", "total": "1.239", "colour": "red"}
    given["where"] = {"x": "1.5", "y": 2**70}
    order = Order.model_validate(given | {"parts": [given]})
    try:
        Order.model_validate_json('{"id": 1, "total": -1, "parts": [{}]}')
    except pydantic.ValidationError as error:
        return repr(order), order.model_dump_json(), str(error)


def msgpack_job():
    import msgpack

    unpacker = msgpack.Unpacker(timestamp=3)
    unpacker.feed(packed := msgpack.packb([DATA, datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)], datetime=True))
    return packed, list(unpacker)


def orjson_job():
    import orjson

    text = orjson.dumps([DATA, Point(0.25, 1000), datetime.date(2024, 2, 29), uuid.UUID(int=5), {1j}], default=repr)
    return text, orjson.loads(text)


def ujson_job():
    import ujson

    return (text := ujson.dumps([DATA, 10**30], indent=1, sort_keys=True)), ujson.loads(text)


def simplejson_job():
    import simplejson

    text = simplejson.dumps([DATA, decimal.Decimal("1.10")])
    return text, simplejson.loads(text, use_decimal=True, object_pairs_hook=list)


def yaml_job():
    import yaml

    text = yaml.dump([DATA, DATA, datetime.date(2024, 2, 29)], Dumper=yaml.CSafeDumper, allow_unicode=True)
    return text, yaml.load(text, yaml.CSafeLoader)


def markupsafe_job():
    import markupsafe

    return markupsafe.Markup("<b>{}</b>").format("<é & '€' \U0001f40d>")


def regex_job():
    import regex

    nested = regex.search(r"\((?:[^()]|(?R))*\)", "f(a(b)(c(d)))e")
    return nested.span(), regex.findall(r"(?:krait){e<=1}", "crait krat kite"), regex.sub(r"\p{Lu}", ascii, "aÉ")


def charset_normalizer_job():
    import charset_normalizer

    text = "Всеки човек има право на образование. Образованието трябва да бъде безплатно. " * 4
    guesses = [charset_normalizer.from_bytes(text.encode(codec)).best() for codec in ("cp1251", "utf-16", "utf-8")]
    return [(guess.encoding, guess.language, guess.chaos, str(guess) == text) for guess in guesses]


def multidict_job():
    import multidict

    headers = multidict.CIMultiDict([("Accept", 1), ("accept", 2.5)], Host="h")
    headers.add(multidict.istr("ACCEPT"), 3)
    # Its C code fills these strings in by hand.
    kept = [str(multidict.istr(f"name{n}")) + suffix for n in range(500) for suffix in "ab"]
    assert kept == [f"name{n}{suffix}" for n in range(500) for suffix in "ab"]
    view = multidict.CIMultiDictProxy(headers)
    return view.getall("aCCept"), sorted(view.keys() & {"HOST"}), repr(pickle.loads(pickle.dumps(headers)))


def yarl_job():
    import yarl

    url = (yarl.URL("https://bücher.example/a b/../é") / "x%y").with_query(q=["1 2", "€"], n=1.5)
    return str(url), url.human_repr(), list(url.query.items())


def rpds_job():
    import rpds

    squares = rpds.HashTrieMap({n: n * n for n in range(100)})
    changed = squares.insert(2.5, [1]).remove(3)
    queue = rpds.Queue([1, 2]).enqueue(10**30).dequeue()
    return len(squares), changed[2.5], 3 in changed, list(queue), pickle.loads(pickle.dumps(squares)) == squares


def cryptography_job():
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    key = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
    name, start = x509.Name.from_rfc4514_string("CN=krait.test"), datetime.datetime(2024, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 10**30, start, start.replace(year=2030))
    certificate = builder.sign(key, None).public_bytes(serialization.Encoding.PEM)
    numbers = rsa.generate_private_key(65537, 1024).private_numbers()
    scheme = padding.PKCS1v15(), hashes.SHA256()
    numbers.public_numbers.public_key().verify(numbers.private_key().sign(b"text", *scheme), b"text", *scheme)
    sealed = AESGCM(bytes(16)).encrypt(bytes(12), bytearray(b"secret"), None)
    try:
        AESGCM(bytes(16)).decrypt(bytes(12), sealed[::-1], None)
    except exceptions.InvalidTag:
        return certificate, x509.load_pem_x509_certificate(certificate).not_valid_after_utc, sealed
