"""re, codecs and unicodedata."""

import re
import unicodedata

from . import cases

LINE = "2026-03-14 09:26:53 WARNING user=ada@example.org took 271 ms for GET /items/42?page=7\n"
SCRIPTS = {"ascii": LINE, "latin": "Ça coûte très cher à Besançon. ", "japanese": "東京は日本の首都です。Tokyo "}
CODECS = ["ascii utf-8", "ascii ascii", "ascii utf-16", "latin utf-8", "latin latin-1", "latin cp1252"]
CODECS += ["japanese utf-8", "japanese utf-16", "japanese shift_jis", "japanese gb18030", "japanese unicode_escape"]
PATTERNS = {
    "literal": r"missing",
    "words": r"\w+",
    "groups": r"(\d+)-(\d+)-(\d+)",
    "choice": r"ERROR|WARNING|FATAL",
    "any case": r"(?i)get /\S+",
    "address": r"[\w.]+@[\w.]+\.\w+",
    "lazy": r"user=(.*?) took",
}


@cases(n=(1, 100, 1000), pattern=PATTERNS)
def searching(n: int, pattern: str) -> None:
    compiled, text = re.compile(PATTERNS[pattern]), LINE * n
    compiled.findall(text)


@cases(n=(1, 100, 1000))
def rewriting(n: int) -> None:
    text = LINE * n
    re.sub(r"\s+", " ", text)
    re.sub(r"(\w+)=(\w+)", r"\2:\1", text)
    re.sub(r"\d+", lambda match: match[0][::-1], text)
    re.split(r"[ :/]", text)
    re.escape(text)
    [match.span() for match in re.finditer(r"\d+", text)]
    [match.lastgroup for match in re.finditer(r"(?P<number>\d+)|(?P<word>\w+)|(?P<space>\s+)|(?P<other>.)", text)]


@cases()
def matching() -> None:
    stamp, letter = re.compile(r"(?P<day>\S+) (?P<time>\S+) (?P<level>\w+)"), "é"
    stamp.match(LINE).group(2)
    stamp.match(LINE).groupdict()
    re.match("x+", LINE)
    (re.purge(), re.compile(stamp.pattern))
    unicodedata.category(letter)
    unicodedata.east_asian_width(letter)
    unicodedata.combining(letter)
    unicodedata.name(letter)


@cases(n=(1, 100, 1000), pair=CODECS)
def codecs(n: int, pair: str) -> None:
    text, codec = SCRIPTS[pair.split()[0]] * n, pair.split()[1]
    data = text.encode(codec)
    text.encode(codec)
    data.decode(codec)


@cases(n=(1, 100, 1000), form=("NFC", "NFKD"))
def normalising(n: int, form: str) -> None:
    text = SCRIPTS["latin"] * n
    unicodedata.normalize(form, text)
