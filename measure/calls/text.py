"""re, codecs, unicodedata and the formatting of dates."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from functools import partial

LINE = "2026-03-14 09:26:53 WARNING user=ada@example.org took 271 ms for GET /items/42?page=7\n"
SCRIPTS = {"ascii": LINE, "latin": "Ça coûte très cher à Besançon. ", "japanese": "東京は日本の首都です。Tokyo "}
PATTERNS = {
    "literal": r"missing",
    "words": r"\w+",
    "groups": r"(\d+)-(\d+)-(\d+)",
    "choice": r"ERROR|WARNING|FATAL",
    "any case": r"(?i)get /\S+",
    "address": r"[\w.]+@[\w.]+\.\w+",
    "lazy": r"user=(.*?) took",
}

CALLS: dict[str, Callable[[], object]] = {}
for lines in 1, 1000:
    text = LINE * lines
    CALLS |= {
        f"re findall {name} in {lines} lines": partial(re.compile(p).findall, text) for name, p in PATTERNS.items()
    }
    CALLS |= {
        f"re sub text in {lines} lines": partial(re.sub, r"\s+", " ", text),
        f"re sub template in {lines} lines": partial(re.sub, r"(\w+)=(\w+)", r"\2:\1", text),
        f"re sub function in {lines} lines": partial(re.sub, r"\d+", lambda match: match[0][::-1], text),
        f"re split {lines} lines": partial(re.split, r"[ :/]", text),
        f"re finditer in {lines} lines": lambda text=text: [match.span() for match in re.finditer(r"\d+", text)],
    }
    for script, codecs in {
        "ascii": "utf-8 utf-16",
        "latin": "utf-8 cp1252",
        "japanese": "utf-8 utf-16 shift_jis",
    }.items():
        text = SCRIPTS[script] * lines
        for codec in codecs.split():
            CALLS[f"encode {lines} lines of {script} as {codec}"] = partial(text.encode, codec)
            CALLS[f"decode {lines} lines of {script} as {codec}"] = partial(text.encode(codec).decode, codec)
    for form in "NFC", "NFKD":
        CALLS[f"normalize {lines} lines to {form}"] = partial(unicodedata.normalize, form, SCRIPTS["latin"] * lines)

moment, week = datetime.datetime(2026, 3, 14, 9, 26, 53, tzinfo=datetime.UTC), datetime.timedelta(7)
stamp = re.compile(r"(?P<day>\S+) (?P<time>\S+) (?P<level>\w+)")
CALLS |= {
    "re match and groups": lambda: stamp.match(LINE).groupdict(),
    "re match fails": lambda: re.match("x+", LINE),
    "unicodedata category": lambda: unicodedata.category("é"),
    "unicodedata name": lambda: unicodedata.name("é"),
    "datetime now": datetime.datetime.now,
    "datetime arithmetic": lambda: (moment + week - moment).days,
    "datetime isoformat": moment.isoformat,
    "datetime fromisoformat": partial(datetime.datetime.fromisoformat, moment.isoformat()),
    "datetime strftime": partial(moment.strftime, "%d %b %Y %H:%M"),
    "datetime timestamp": moment.timestamp,
}
