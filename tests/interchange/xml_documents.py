"""Parses seeded documents, most of them damaged, and prints what the parser reports for each."""

import random
import sys
from xml.etree import ElementTree
from xml.parsers import expat

DOCUMENTS = [
    "<a b=\"1\" c='x\ty&#10;&lt;'>t&amp;u\r\nv]]<b/><![CDATA[x]y\n]]><!--c--><?p d?>é€</a>\n<!--e-->",
    '<?xml version="1.0" encoding="{}" standalone="no"?>\n'
    '<a xmlns="u" xmlns:p="v" p:b="1"><p:c xmlns=""><d/></p:c></a>',
    '<!DOCTYPE a [<!ENTITY e "x<b>&f;</b>"><!ENTITY f "&#38;lt; y"><!ATTLIST a b NMTOKENS " k  l " c (x|y) #IMPLIED>]>'
    '<a d="&f;">&e;</a>',
    '<!DOCTYPE a PUBLIC "p  q" "subset" [<!ELEMENT a (b?,(c|d)+)*><!ELEMENT b (#PCDATA|c)*><!NOTATION n PUBLIC "r">'
    '<!ENTITY u SYSTEM "s" NDATA n><!ENTITY x SYSTEM "general">]><a>&x;&y;&z;</a>',
    '<?xml version="1.0" standalone="yes"?><!DOCTYPE a [<!ENTITY % p "<!ENTITY e \'v\'>">%p; '
    '<!ENTITY % q SYSTEM "subset">%q;<!ATTLIST a xmlns:p CDATA #FIXED "u" p:n NOTATION (n) "n">]><a/>',
]
EXTERNAL = {
    "subset": '<?xml encoding="utf-8"?><!ENTITY % t "CDATA"><!ENTITY % v SYSTEM "value">'
    '<![INCLUDE[<!ENTITY y "%t;!">]]><![IGNORE[<![x]]>]]><!ATTLIST a g %t; "h">',
    "general": "text<b>&amp;</b>",
    "value": "w",
}
PIECES = [
    *"<>&;\"'=/!?-[]%#:(),|* \n\r\0\x01aé1\uffff",
    "&e;",
    "&u;",
    "%p;",
    "]]>",
    "xml",
    "<a>",
    "</a>",
    " b='2'",
    "&#0;",
]
HANDLERS = sorted(name for name in dir(expat.ParserCreate()) if "Handler" in name)


def damaged(chooser, text):
    for _ in range(chooser.choice([0, 1, 1, 1, 2])):
        start = chooser.randrange(len(text) + 1)
        end = start + chooser.choice([0, 0, 1, 1, 3, len(text)])
        text = text[:start] + chooser.choice(["", *PIECES]) + text[end:]
    return text


def events(chooser, data):
    parsers = [expat.ParserCreate(namespace_separator=chooser.choice([None, " "]))]
    log = []

    def recorder(name):
        def record(*arguments):
            parser = parsers[-1]
            if name == "ExternalEntityRefHandler":
                log.append((name, arguments[1:]))
                parsers.append(parser.ExternalEntityParserCreate(arguments[0]))
                parsers[-1].Parse(EXTERNAL.get(arguments[2], ""), True)
                parsers.pop()
            elif name == "EndNamespaceDeclHandler":
                log.append((name, arguments))
            else:
                log.append((name, arguments, parser.CurrentByteIndex))
            return 1

        return record

    parser = parsers[0]
    for name in chooser.sample(HANDLERS, chooser.choice([3, 12, len(HANDLERS)])):
        setattr(parser, name, recorder(name))
    parser.SetParamEntityParsing(chooser.randrange(3))
    parser.SetReparseDeferralEnabled(False)
    parser.namespace_prefixes = chooser.random() < 0.5
    cut = chooser.choice([0, chooser.randrange(len(data) + 1)])
    try:
        parser.Parse(data[:cut])
        parser.Parse(data[cut:], True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        # Expat also reports an entity whose value has the error, with as much of the value as it has read.
        log = [event for event in log if event[0] != "EntityDeclHandler"] + [str(error)]
    return log


def tree(data):
    try:
        return ElementTree.tostring(ElementTree.fromstring(data))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        return str(error)


for seed in range(int(sys.argv[1])):
    chooser = random.Random(seed)
    text = chooser.choice(DOCUMENTS)
    encoding = chooser.choice(["utf-8", "utf-16", "cp1252"] if "{}" in text else ["utf-8"])
    data = damaged(chooser, text.format(encoding)).encode(encoding, "replace")
    print(ascii((seed, data, events(chooser, data), tree(data))))
