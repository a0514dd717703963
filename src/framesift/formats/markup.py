"""XML in which users' text stays text."""

from xml.etree.ElementTree import Element, indent, tostring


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
    return tostring(root, "utf-8") + b"\n"
