"""XML in which users' text stays text."""

import re
from xml.etree.ElementTree import Element, indent, tostring

ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # in XML, even when escaped


def element(tag: str, /, *content: Element | str, **attributes: object) -> Element:
    made = Element(tag, {name: str(value) for name, value in attributes.items()})
    for part in content:
        if isinstance(part, str):
            made.text = part
        else:
            made.append(part)
    return made


def xml_bytes(root: Element) -> bytes:
    indent(root)
    return ILLEGAL.sub("\ufffd", tostring(root, "unicode") + "\n").encode()
