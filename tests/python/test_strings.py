"""str, bytes, formatting, codecs and regular expressions."""

import codecs
import random
import re
import unicodedata
import unittest

ALPHABETS = ("ab ", "abé", "aé東", "a東😀")


def samples():
    generator = random.Random(1)
    for alphabet in ALPHABETS:
        for length in (0, 1, 2, 3, 7, 8, 9, 16, 17, 33, 200, 700):
            yield "".join(generator.choices(alphabet, k=length))


class Strings(unittest.TestCase):
    def test_search_agrees_with_slicing(self):
        for text in samples():
            for needle in (text[-3:], text[5:11], "ab", "東a", "😀😀😀😀"):
                places = [at for at in range(len(text) + 1) if text[at : at + len(needle)] == needle]
                self.assertEqual(
                    (text.find(needle), text.rfind(needle)), (places[0], places[-1]) if places else (-1, -1)
                )

    def test_results_have_the_narrowest_width(self):
        narrowed = ["a東b".replace("東", "-"), "a-b😀"[:3], "".join(["a", "-", "b"]), "é a-b".split()[1], "A-B".lower()]
        self.assertEqual(set(narrowed), {"a-b"})
        self.assertTrue(all(text.isascii() for text in narrowed))

    def test_appending_leaves_other_references_alone(self):
        text, kept = "", []
        for piece in "abcdé東😀" * 40:
            text += piece
            if len(text) % 50 == 0:
                kept.append((text, hash(text), len(text)))
        self.assertEqual(text, "abcdé東😀" * 40)
        self.assertEqual(kept, [(text[:length], hash(text[:length]), length) for *_, length in kept])

    def test_case(self):
        self.assertEqual(["straße".upper(), "ÿµ".upper(), "ΟΔΟΣ Σ".lower()], ["STRASSE", "ŸΜ", "οδος σ"])
        self.assertEqual(b"\xe9a".upper(), b"\xe9A")

    def test_translate(self):
        table = str.maketrans({"a": "b", "b": None, "c": "東", "d": "xy"})
        self.assertEqual(("aabcdé" * 30).translate(table), "bb東xyé" * 30)

    def test_formatting(self):
        self.assertEqual(
            "%5s|%-5d|%+.2f|%#06x|%.3d|%c|%%" % ("a", 1, 2.5, 255, -4, 0x6771), "    a|1    |+2.50|0x00ff|-004|東|%"
        )
        self.assertEqual("{}{{{!r:>{}}}}{x[0].real:,}".format(1, "a", 4, x=[1234]), "1{ 'a'}1,234")
        self.assertEqual(b"%s %i %a" % (bytearray(b"x"), 2.9, "é"), b"x 2 '\\xe9'")
        self.assertRaisesRegex(ValueError, "cannot switch", "{0}{}".format, 1, 2)

    def test_bytes(self):
        self.assertEqual(
            [b"abcde".hex(":", 2), b"abcde".hex(":", -2), b"".hex(":")], ["61:6263:6465", "6162:6364:65", ""]
        )
        self.assertEqual([b", ".join([b"a", b"", b"bc"]), b"-".join([b"a", memoryview(b"b")])], [b"a, , bc", b"a-b"])

    def test_every_length_and_position_of_a_character(self):
        for common, rare in ["ab", "\0\1", "aé", "éa", "東Ā", "Ā\1", "a😀", "😀東"]:
            for length in [*range(1, 40), 255, 256, 257, 300]:
                plain = common * length
                self.assertEqual((plain.find(rare), plain.replace(rare, "-")), (-1, plain))
                for at in {*range(min(length, 40)), length // 2, length - 1}:
                    text = plain[:at] + rare + plain[at + 1 :]
                    self.assertEqual((text.find(rare), text.find(rare + common)), (at, at if at < length - 1 else -1))
                    self.assertEqual((text == plain, text < plain), (False, rare < common))
                    self.assertEqual((text[:-1] < text, text.startswith(plain)), (True, False))
                    self.assertEqual((text + "😀")[:-1], text)
                    self.assertEqual(text.encode().decode(), text)

    def test_needles_across_the_end_of_the_first_scan(self):
        for at in range(230, 290):
            text = "a" * at + "needle" + "a" * 400 + "needle"
            self.assertEqual((text.find("needle"), text.count("needle")), (at, 2))

    def test_padding_and_steps_give_the_narrowest_width(self):
        made = ["-".center(3, "a"), "aé-東a"[::2], "a-a"[::-1], "-a".rjust(3, "a"), "a-".ljust(3, "a")]
        self.assertEqual(set(made), {"a-a"})
        self.assertEqual(
            ["é".center(3, "東"), "+é".zfill(4), "".zfill(1), b"-1".zfill(3)], ["東é東", "+00é", "0", b"-01"]
        )

    def test_repr_reads_back(self):
        for text in samples():
            text = text.replace("b", "\n\\'\x80\u200b\U000e0001" * 4)
            self.assertEqual((eval(repr(text)), eval(ascii(text))), (text, text))
            self.assertEqual(text.encode("unicode_escape").decode("unicode_escape"), text)

    def test_marks_are_reordered_after_decomposing(self):
        self.assertEqual(unicodedata.normalize("NFD", "é\u0323"), "e\u0323\u0301")


class Codecs(unittest.TestCase):
    def test_round_trips(self):
        for text in samples():
            self.assertEqual(text.encode(), b"".join(character.encode() for character in text))
            for encoding in ("utf-8", "utf-16", "utf-16-be", "utf-32", "utf-7", "gb18030", "unicode-escape"):
                self.assertEqual(text.encode(encoding).decode(encoding), text)

    def test_error_handlers(self):
        self.assertEqual(b"a\xff\xe6\x9d".decode("utf-8", "replace"), "a\ufffd\ufffd")
        self.assertEqual(b"\xff".decode("utf-8", "surrogateescape").encode("utf-8", "surrogateescape"), b"\xff")
        self.assertEqual("é".encode("ascii", "namereplace"), b"\\N{LATIN SMALL LETTER E WITH ACUTE}")
        with self.assertRaises(UnicodeEncodeError) as caught:
            "ab\ud800\ud801c".encode()
        self.assertEqual((caught.exception.start, caught.exception.end), (2, 4))

    def test_multibyte_encodings(self):
        for encoding, text, encoded in (
            ("shift_jis", "東京", b"\x93\x8c\x8b\x9e"),
            ("iso2022_jp", "a東", b"a\x1b$BEl\x1b(B"),
            ("iso2022_kr", "한", b"\x1b$)C\x0eGQ\x0f"),
            ("euc_kr", "똠", b"\xa4\xd4\xa4\xa8\xa4\xc7\xa4\xb1"),
            ("gb18030", "\x80😀", b"\x81\x30\x81\x30\x94\x39\xfc\x36"),
            ("big5hkscs", "Ê\u0304Ê", b"\x88\x62\x88\x66"),
            ("hz", "~中", b"~~~{VP~}"),
        ):
            self.assertEqual(b"".join(codecs.iterencode(text, encoding)), encoded)
            self.assertEqual("".join(codecs.iterdecode((bytes([byte]) for byte in encoded), encoding)), text)

    def test_database(self):
        self.assertEqual(unicodedata.lookup("TANGUT IDEOGRAPH-17000"), "\U00017000")
        self.assertEqual(unicodedata.normalize("NFKC", "e\u0301ﬁ"), "éfi")


class Patterns(unittest.TestCase):
    def test_empty_matches(self):
        self.assertEqual(re.sub("x*", "-", "axbc"), "-a--b-c-")
        self.assertEqual(re.split(r"(,)|\b", "a,b"), ["", None, "a", ",", "", None, "b", None, ""])

    def test_search_agrees_with_matching_everywhere(self):
        sources = [
            "aab|b a|ééa",
            "(?i)A[^a]{2}b?a",
            r"(a|b )+\w\1",
            "a(?=b )b|(?<=a)東.",
            "(?!aa)[ab東]{3}",
            "(?>a*)b.|😀{2,}a",
        ]
        for pattern in map(re.compile, sources):
            for text in samples():
                expected = next(filter(None, (pattern.match(text, at) for at in range(len(text)))), None)
                found = pattern.search(text)
                self.assertEqual(found and found.regs, expected and expected.regs)

    def test_groups(self):
        match = re.match(r"(?P<first>\w)(x)?(.)", "é東")
        self.assertEqual(
            (match.groups("-"), match["first"], match.span(2), match.lastindex), (("é", "-", "東"), "é", (-1, -1), 3)
        )
        self.assertEqual(match.expand(r"\3\g<first>"), "東é")

    def test_a_replacement_can_use_its_own_pattern(self):
        pattern = re.compile(r"\((.*)\)|\w")
        self.assertEqual(pattern.sub(lambda match: pattern.sub("x", match[1]) if match[1] else "y", "a(bc)d"), "yxxy")


if __name__ == "__main__":
    unittest.main()
