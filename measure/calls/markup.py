"""Common calls of the XML modules."""

import copy
import io
import plistlib
from collections.abc import Callable
from xml import sax
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers import expat

ENTRY = """<entry id="{0}" m:rank="{1}">
    <title>Caf&#233; &amp; bar no. {0}</title>
    <summary>Ünïcödé, and a line of text that is long enough to be typical of a feed.</summary><link href="/{0}"/>
</entry>"""
SMALL = b'<point x="1" y="2"><label>origin</label></point>'
LARGE = (
    f'<feed xmlns="urn:feed" xmlns:m="urn:meta">{"".join(ENTRY.format(n, n % 7) for n in range(1000))}</feed>'.encode()
)
SMALL_TREE, LARGE_TREE = ElementTree.fromstring(SMALL), ElementTree.fromstring(LARGE)
PLIST = plistlib.dumps([{"name": str(index), "size": index} for index in range(200)])


def parse_with_handlers() -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: None
    parser.EndElementHandler = parser.CharacterDataHandler = lambda text: None
    parser.Parse(LARGE, True)


def build() -> None:
    root = ElementTree.Element("root")
    for _ in range(100):
        ElementTree.SubElement(root, "item", kind="plain").text = "text"


CALLS: dict[str, Callable[[], object]] = {
    "expat check 200 kB": lambda: expat.ParserCreate().Parse(LARGE, True),
    "expat handlers 200 kB": parse_with_handlers,
    "sax 200 kB": lambda: sax.parseString(LARGE, sax.ContentHandler()),
    "minidom 200 kB": lambda: minidom.parseString(LARGE),
    "plistlib load 200 dicts": lambda: plistlib.loads(PLIST),
    "ElementTree parse 50 B": lambda: ElementTree.fromstring(SMALL),
    "ElementTree parse 200 kB": lambda: ElementTree.fromstring(LARGE),
    "ElementTree iterparse 200 kB": lambda: sum(1 for _ in ElementTree.iterparse(io.BytesIO(LARGE))),
    "ElementTree write 50 B": lambda: ElementTree.tostring(SMALL_TREE),
    "ElementTree write 200 kB": lambda: ElementTree.tostring(LARGE_TREE, "unicode"),
    "ElementTree build 100": build,
    "ElementTree find": lambda: SMALL_TREE.find("label"),
    "ElementTree findall tag": lambda: LARGE_TREE.findall("{urn:feed}entry"),
    "ElementTree findall path": lambda: LARGE_TREE.findall(".//{urn:feed}title"),
    "ElementTree loop over children": lambda: [entry.get("id") for entry in LARGE_TREE],
    "ElementTree itertext": lambda: "".join(LARGE_TREE.itertext()),
    "ElementTree deepcopy": lambda: copy.deepcopy(LARGE_TREE),
}
