import _pydatetime
import importlib.util
import io
import plistlib
import sys
import unittest
from unittest import mock
from xml.dom import minidom, xmlbuilder
from xml.etree import ElementTree as ET
from xml.sax.saxutils import XMLGenerator

SPACED = "<!DOCTYPE a [<!ELEMENT a (b)*>]><a> <b/>\xa0</a>"


class XmlTest(unittest.TestCase):
    def test_a_namespace_is_escaped(self):
        for prefix in ["p", None]:
            generator = XMLGenerator(out := io.StringIO(), short_empty_elements=True)
            generator.startPrefixMapping(prefix, '"<&')
            generator.startElementNS(('"<&', "a"), None, {})
            generator.endElementNS(('"<&', "a"), None)
            self.assertEqual(ET.fromstring(out.getvalue()).tag, '{"<&}a')

    def test_a_no_break_space_is_text_in_a_dom(self):
        space, _, text = minidom.parseString(SPACED).documentElement.childNodes
        self.assertEqual((space.isWhitespaceInElementContent, text.isWhitespaceInElementContent), (True, False))
        builder, source = xmlbuilder.DOMBuilder(), xmlbuilder.DOMInputSource()
        builder.setFeature("whitespace-in-element-content", False)
        source.byteStream = io.BytesIO(SPACED.encode())
        self.assertEqual(builder.parse(source).documentElement.toxml(), "<a><b/>\xa0</a>")

    def test_a_no_break_space_is_text_in_a_tree(self):
        document = "<a>\xa0<b />\xa0<c />\xa0</a>"
        ET.indent(tree := ET.fromstring(document))
        self.assertEqual(ET.tostring(tree, "unicode"), document)
        self.assertEqual(ET.canonicalize("<a> \xa0 </a>", strip_text=True), "<a>\xa0</a>")

    def test_positions_search_the_siblings_once(self):
        class Parent(ET.Element):
            def findall(self, path):
                paths.append(path)
                return super().findall(path)

        paths, parent = [], Parent("a")
        parent.extend(ET.Element("b") for _ in range(50))
        self.assertEqual(list(parent.iterfind("b[last()]")), [parent[-1]])
        self.assertEqual(paths, ["b"])

    def test_the_pure_parser_reports_every_doctype(self):
        spec = importlib.util.find_spec(ET.__name__)
        pure = importlib.util.module_from_spec(spec)
        with mock.patch.dict(sys.modules, _elementtree=None):
            spec.loader.exec_module(pure)
        target = mock.Mock(["doctype"])
        pure.XMLParser(target=target).feed("<!DOCTYPE a><a/>")
        target.doctype.assert_called_once_with("a", None, None)


class OtherFormatsTest(unittest.TestCase):
    def test_plist_keys_are_skipped_before_sorting(self):
        for kind in [plistlib.FMT_XML, plistlib.FMT_BINARY]:
            data = plistlib.dumps({"z": 1, 2: 3, "a": 4}, fmt=kind, skipkeys=True)
            self.assertEqual(list(plistlib.loads(data).items()), [("a", 4), ("z", 1)])

    def test_iso_fields_have_only_ascii_digits(self):
        for text in ["+020-01-01", "2020- 1-01", "2020-01-+1", "2020-W 1-1", "2020-W01-٥", "2020-01-01T0٥:00"]:
            self.assertRaises(ValueError, _pydatetime.datetime.fromisoformat, text)


if __name__ == "__main__":
    unittest.main()
