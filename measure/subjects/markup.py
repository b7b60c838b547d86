"""Common calls of the XML modules."""

import copy
import io
import plistlib
from xml import sax
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers import expat

from . import cases

ENTRY = """<entry id="{0}" m:rank="{1}">
    <title>Caf&#233; &amp; bar no. {0}</title>
    <summary>Ünïcödé, and a line of text that is long enough to be typical of a feed.</summary><link href="/{0}"/>
</entry>"""


def parse_with_handlers(document: bytes) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: None
    parser.EndElementHandler = parser.CharacterDataHandler = lambda text: None
    parser.Parse(document, True)


@cases(n=(1, 50, 500))
def xml(n: int) -> None:
    entries = "".join(ENTRY.format(index, index % 7) for index in range(n))
    document = f'<feed xmlns="urn:feed" xmlns:m="urn:meta">{entries}</feed>'.encode()
    tree, plist = ElementTree.fromstring(document), plistlib.dumps([{"name": "x", "size": size} for size in range(n)])
    expat.ParserCreate().Parse(document, True)
    parse_with_handlers(document)
    sax.parseString(document, sax.ContentHandler())
    minidom.parseString(document)
    plistlib.loads(plist)
    ElementTree.fromstring(document)
    list(ElementTree.iterparse(io.BytesIO(document)))
    ElementTree.tostring(tree, "unicode")
    [ElementTree.SubElement(root, "item", kind="plain") for root in [ElementTree.Element("root")] for _ in tree]
    tree.find("{urn:feed}entry")
    tree.findall("{urn:feed}entry")
    tree.findall(".//{urn:feed}title")
    [entry.get("id") for entry in tree]
    "".join(tree.itertext())
    copy.deepcopy(tree)
