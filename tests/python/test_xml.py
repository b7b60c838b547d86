import copy
import io
import pickle
import sys
import unittest
from xml.etree import ElementTree as ET
from xml.parsers import expat


def events(data, *handlers, piece=None, separator=None):
    parser, log = expat.ParserCreate(namespace_separator=separator), []
    parser.buffer_text = piece is None
    for name in handlers:
        setattr(parser, f"{name}Handler", lambda *arguments: log.append(arguments))
    for start in range(0, len(data), piece or len(data)):
        parser.Parse(data[start : start + (piece or len(data))])
    parser.Parse(b"", True)
    return log


def nested_entities(text, levels, width):
    inner = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * width}">' for level in range(levels))
    return f'<!DOCTYPE a [<!ENTITY e0 "{text}">{inner}]>'


class ParserTest(unittest.TestCase):
    def test_faults_and_their_places(self):
        for document, message in [
            (b"<a>\n <b></a>", "mismatched tag: line 2, column 6"),
            (b"<a>\xff</a>", "not well-formed (invalid token): line 1, column 3"),
            (b"<a>\xe2\x82", "partial character: line 1, column 3"),
            (b"<a b='1' b='2'/>", "duplicate attribute: line 1, column 9"),
            (b"<a>&#0;</a>", "reference to invalid character number: line 1, column 3"),
            (b"<a>x]]></a>", "not well-formed (invalid token): line 1, column 6"),
            (b"<a/>b", "junk after document element: line 1, column 4"),
            (b"<a>b\r", "no element found: line 1, column 4"),
            (b"<a><![CDATA[x", "unclosed CDATA section: line 1, column 13"),
            (b'<!DOCTYPE a [<!ENTITY e "&e;">]><a>&e;</a>', "recursive entity reference: line 1, column 35"),
            (b'<!DOCTYPE a [<!ENTITY e "<b>">]><a>&e;</a>', "asynchronous entity: line 1, column 35"),
        ]:
            with self.subTest(document), self.assertRaises(expat.ExpatError) as caught:
                expat.ParserCreate().Parse(document, True)
            self.assertEqual(str(caught.exception), message)

    def test_any_encoding_in_any_pieces(self):
        for encoding in ["utf-8", "utf-16", "utf-16be", "cp1252"]:
            data = f'<?xml version="1.0" encoding="{encoding}"?><é>a\r\n€&lt;<![CDATA[]]]]></é>'.encode(encoding)
            for piece in [1, 2, 3, 7, 1000]:
                text = "".join(text for (text,) in events(data, "CharacterData", piece=piece))
                self.assertEqual(text, "a\n€<]]", (encoding, piece))

    def test_attributes_follow_their_declarations(self):
        data = (
            b'<!DOCTYPE a [<!ATTLIST a n NMTOKENS #IMPLIED xmlns:p CDATA "u" p:d CDATA "x">]><a n=" 1\n 2 " c=" \t"/>'
        )
        self.assertEqual(events(data, "StartElement", separator="|"), [("a", {"n": "1 2", "c": "  ", "u|d": "x"})])

    def test_external_entities(self):
        sources = {"dtd": '<![IGNORE[x]]><!ENTITY % n "e"><!ENTITY %n; SYSTEM "body">', "body": "<p:b/>"}
        parsers, names = [expat.ParserCreate(namespace_separator=" ")], []

        def read(context, base, system_id, public_id):
            parsers.append(parsers[-1].ExternalEntityParserCreate(context))
            parsers[-1].Parse(sources[system_id], True)
            return bool(parsers.pop())

        parsers[0].ExternalEntityRefHandler = read
        parsers[0].StartElementHandler = lambda name, attributes: names.append(name)
        parsers[0].SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
        parsers[0].Parse('<!DOCTYPE a SYSTEM "dtd"><a xmlns:p="u">&e;</a>', True)
        self.assertEqual(names, ["a", "u b"])

    def test_amplification_is_refused(self):
        for body in ["<a>&e9;</a>", '<a b="&e9;"/>']:
            with self.assertRaisesRegex(ET.ParseError, "amplification"):
                ET.fromstring(nested_entities("x" * 500, 9, 10) + body)

    def test_depth_takes_no_stack(self):
        depth = 20_000
        self.assertEqual(sum(1 for _ in ET.fromstring("<a>" * depth + "</a>" * depth).iter()), depth)
        root = ET.fromstring(nested_entities("x", depth, 1) + f'<a b="&e{depth};">&e{depth};</a>')
        self.assertEqual((root.text, root.get("b")), ("x", "x"))

    @unittest.skipUnless(hasattr(sys.implementation, "_krait"), "CPython does not survive it")
    def test_a_handler_cannot_feed_its_parser(self):
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda *_: parser.Parse("<b/>")
        self.assertRaises(RuntimeError, parser.Parse, "<a/>", True)


class TreeTest(unittest.TestCase):
    DOCUMENT = '<a xmlns:ns0="u" k="&quot;&#10;&lt;">é&amp;<ns0:b ns0:c="1" />t<!--r--><?p d?><e>€</e></a>'

    def tree(self):
        return ET.fromstring(self.DOCUMENT, ET.XMLParser(target=ET.TreeBuilder(insert_comments=True, insert_pis=True)))

    def test_round_trip(self):
        for tree in [self.tree(), copy.deepcopy(self.tree()), pickle.loads(pickle.dumps(self.tree()))]:
            self.assertEqual(ET.tostring(tree, "unicode"), self.DOCUMENT)

    def test_plain_and_other_trees_are_written_alike(self):
        plain, other = self.tree(), self.tree()
        other[3].tag = ET.QName("e")
        for options in [{}, {"short_empty_elements": False}, {"encoding": "utf-16"}]:
            self.assertEqual(ET.tostring(plain, **options), ET.tostring(other, **options))

    def test_a_replaced_escape_is_used(self):
        self.addCleanup(setattr, ET, "_escape_cdata", ET._escape_cdata)
        ET._escape_cdata = lambda text: f"<![CDATA[{text}]]>"
        self.assertEqual(ET.tostring(ET.fromstring("<a>&lt;</a>")), b"<a><![CDATA[<]]></a>")

    def test_searching_and_slicing(self):
        tree = self.tree()
        self.assertEqual(
            (tree.find("{u}b").tail, tree.findtext("e"), list(tree.itertext())), ("t", "€", ["é&", "t", "€"])
        )
        tree[::3] = [ET.Element("x"), ET.Element("y")]
        del tree[1:3]
        self.assertEqual([child.tag for child in tree], ["x", "y"])

    def test_pulling(self):
        pulled = ET.iterparse(io.BytesIO(b'<a xmlns="u"><b/></a>'), ["start-ns", "end"])
        self.assertEqual([getattr(subject, "tag", subject) for _, subject in pulled], [("", "u"), "{u}b", "{u}a"])


if __name__ == "__main__":
    unittest.main()
