"""Rewrites tables/*.txt with the mappings of the running Python, CPython 3.14. The format is in src/table.rs."""

import codecs
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

# Each encoding, and the one that its table is a change to.
BASES = {
    "gb2312": None,
    "gbk": "gb2312",
    "gb18030": "gbk",
    "big5": None,
    "cp950": "big5",
    "big5hkscs": "big5",
    "euc_kr": None,
    "cp949": "euc_kr",
    "johab": None,
    "euc_jp": None,
    "euc_jis_2004": "euc_jp",
    "euc_jisx0213": "euc_jis_2004",
    "shift_jis": None,
    "cp932": "shift_jis",
    "shift_jis_2004": "shift_jis",
    "shift_jisx0213": "shift_jis_2004",
}
ASCII = {byte: chr(byte) for byte in range(128)}


def to_bytes(sequence: int) -> bytes:
    return sequence.to_bytes(max(1, (sequence.bit_length() + 7) // 8))


def sequence_length(name: str, lead: int) -> int:
    """How many bytes the decoder waits for before it judges a sequence."""
    decoder = codecs.getincrementaldecoder(name)("replace")
    return next(count for count, byte in enumerate([lead, 0xA1, 0xA1], 1) if decoder.decode(bytes([byte])))


def decodings(name: str) -> dict[int, str]:
    found = {}
    for lead in range(256):
        for trail in itertools.product(range(256), repeat=sequence_length(name, lead) - 1):
            sequence = bytes([lead, *trail])
            try:
                found[int.from_bytes(sequence)] = sequence.decode(name)
            except UnicodeDecodeError:
                continue
    return found


def runs(numbers: Iterable[int]) -> Iterator[list[int]]:
    for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda entry: entry[1] - entry[0]):
        yield [number for _, number in run]


def four_byte_ranges() -> Iterator[str]:
    digits = itertools.product(range(0x81, 0x85), range(0x30, 0x3A), range(0x81, 0xFF), range(0x30, 0x3A))
    previous = -2
    for index, sequence in enumerate(itertools.islice(digits, 39420)):
        code = ord(bytes(sequence).decode("gb18030"))
        if code != previous + 1:
            yield f"range {index:x} {code:x}"
        previous = code


def lines(name: str, own: dict[int, str], inherited: dict[int, str]) -> Iterator[str]:
    if BASES[name]:
        yield f"base 0 {BASES[name]}"
    yield "lengths 80 " + "".join(str(sequence_length(name, lead)) for lead in range(128, 256))
    for run in runs(inherited.keys() - own.keys()):
        yield f"remove {run[0]:x} {len(run):x}"
    changed = {sequence: text for sequence, text in own.items() if inherited.get(sequence) != text}
    for run in runs(sequence for sequence, text in changed.items() if len(text) == 1):
        yield f"run {run[0]:x} " + "".join(changed[sequence] for sequence in run)
    yield from (f"pair {sequence:x} {text}" for sequence, text in changed.items() if len(text) > 1)
    inverse = {text: to_bytes(sequence) for sequence, text in sorted(own.items(), reverse=True)}
    for character in map(chr, range(0x30000)):
        encoded = character.encode(name, "ignore")
        if len(encoded) > 3 or encoded == inverse.get(character, b""):
            continue
        yield f"encode {encoded.hex()} {character}" if encoded else f"refuse 0 {character}"
    if name == "gb18030":
        yield from four_byte_ranges()


def main() -> None:
    tables = {name: decodings(name) for name in BASES}
    for name, base in BASES.items():
        text = "".join(f"{line}\n" for line in lines(name, tables[name], tables[base] if base else ASCII))
        Path(__file__).with_name("tables").joinpath(f"{name}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
