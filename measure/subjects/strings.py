"""str, bytes, bytearray and memoryview, and formatting."""

import string
import textwrap

from . import SIZES, cases

LINES = {
    "ascii": "The quick brown fox, it jumps over 13 dogs.\n",
    "latin": "Ça coûte très cher, it dit à 13 Besançon.\n",
    "wide": "Быстрая бурая лиса, it прыгает — 13 раз.\n",
}


@cases(n=(1, 100, 1000), script=LINES)
def strings(n: int, script: str) -> None:
    text, equal = LINES[script] * n + ".", LINES[script] * n + "."
    words, padded, letters, table = text.split(), f"  {text}  ", text[:2] * 20 * n, str.maketrans("it,", "IT;")
    text + text
    text * 3
    text[1:-1]
    text[::-1]
    text == equal
    text < equal
    hash(text[1:])
    "#" in text
    "it is" in text
    text.rfind("it is")
    text.count(" ")
    text.count("it")
    text.replace("&", "&amp;")
    text.replace(" ", "_")
    text.replace("it", "they")
    text.split()
    text.split(",")
    text.rsplit(" ", 1)
    text.splitlines()
    text.partition(", ")
    " ".join(words)
    "".join(word for word in words)
    padded.strip()
    text.lower()
    text.upper()
    text.title()
    text.casefold()
    letters.isalpha()
    text.translate(table)
    text.center(50 * n)
    repr(text)
    list(text)


@cases(script=LINES)
def words(script: str) -> None:
    word, index, vowels = LINES[script].split()[0] + "s", 1, frozenset("aeiou")
    word[index]
    word[index] in vowels
    word[index] in "aeiou"
    ord(word[index])
    chr(ord(word[0]) + index)
    word.startswith("Th")
    word.startswith("h", index)
    word.endswith((".py", "s"))
    word.removesuffix("s")
    word.find("s")
    word.rstrip("s\n")
    word.isdigit()
    word.isspace()
    word.isupper()
    word.isalnum()
    word.isidentifier()
    word.capitalize()
    word.ljust(20)
    word.zfill(20)
    word.expandtabs()
    ascii(word)


@cases()
def formatting() -> None:
    word, number, real, named = "word", 1234567, 1234.5678, {"a": "x", "b": 2}
    template = string.Template("$a and $b")
    f"<{word}>{word}</{word}>"
    f"{word}: {number}"
    f"{word!r}"
    f"{word:>10}"
    f"{number:08d}"
    f"{number:,}"
    f"{number:#x}"
    f"{real}"
    f"{real:.2f}"
    f"{real:10.3e}"
    f"{real:g}"
    f"{real:.1%}"
    t"{word}: {number}"
    "<%s>" % word
    "%d items" % number
    "%s: %5d %.2f" % (word, number, real)
    "%(a)s and %(b)r" % named
    b"%d: %s" % (number, b"word")
    "{} and {}".format(word, number)
    "{0:>8} {x:.2f}".format(word, x=real)
    "{a} and {b}".format_map(named)
    template.substitute(named)


@cases(n=SIZES)
def building(n: int) -> None:
    words = [str(number) for number in range(n)]
    text = " ".join(words)
    textwrap.fill(text[: 2 * n])
    for built in [""]:
        for word in words:
            built += word
    for built in [bytearray()]:
        for word in words:
            built += b"word"
    for built in [bytearray()]:
        for word in words:
            built.append(7)


@cases(n=(1, 100, 1000))
def binary(n: int) -> None:
    data, equal, numbers = LINES["ascii"].encode() * n, LINES["ascii"].encode() * n, list(range(40)) * n
    words, buffer, view, table, digits = data.split(), bytearray(data), memoryview(data), bytes(256), data.hex()
    data + data
    data[1:-1]
    data[5]
    data == equal
    data < equal
    hash(data[1:])
    b"it is" in data
    data.find(b"#")
    data.startswith(b"The")
    data.count(b" ")
    data.replace(b"it", b"they")
    data.split()
    data.split(b"\n")
    data.strip()
    data.upper()
    data.translate(table)
    data.hex()
    b" ".join(words)
    repr(data)
    bytes.fromhex(digits)
    bytes(numbers)
    bytes(buffer)
    bytearray(data)
    bytearray(40 * n)
    buffer[5] = 7
    buffer[1:] = view[1:]
    (buffer.extend(b"more"), buffer.__delitem__(slice(4)))
    memoryview(data)
    view[5]
    view[1:].tobytes()
    view.tolist()
    view == equal
