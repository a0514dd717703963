"""Build XML with ElementTree, which escapes users' text."""

from xml.etree.ElementTree import Element, indent, tostring


def element(tag: str, /, *content: Element | str, **attributes: object) -> Element:
    node = Element(tag, {name: str(value) for name, value in attributes.items()})
    for part in content:
        if isinstance(part, str):
            node.text = part
        else:
            node.append(part)
    return node


def xml_bytes(root: Element) -> bytes:
    indent(root)
    return tostring(root, "utf-8") + b"\n"
