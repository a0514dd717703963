"""Read and write the XML format "CVAT for images 1.1"."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import StringIO
from itertools import count
from posixpath import basename
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from framesift.errors import BadValueError
from framesift.formats.json_text import json_bytes
from framesift.formats.markup import element, xml_bytes
from framesift.formats.rows import (
    PREDICTED_TAG,
    Box,
    LabelRow,
    box_around,
    class_name,
    corners,
    noting_faults,
    without_blanks,
)
from framesift.formats.stills import Documents, Still

# CVAT has no pre-labels, and an upload overwrites a tag's `source`. So a predicted tag has a
# status attribute. Its value names the predicted class, so changing the class counts as a check.
STATUS, CHECKED, GUESS = "status", "checked", "guess: "
# Deleting a box or changing its class leaves no trace either. So an image with predicted boxes has
# a tag that counts them by class, and whose status can say that they were right as they were.
UNCHECKED, COUNTS = "unchecked", "classes"
EDITED = ("manual", "semi-auto")  # the sources of a shape that a person drew, moved or resized
EDGES = ("xtl", "ytl", "xbr", "ybr")
NEW_CLASS, TYPED = "new class", "name"  # the tag for a class that is not offered, and its attribute
IMAGES = "images/"  # where CVAT and Datumaro look for the images
SHAPES = ("any", "rectangle", "ellipse", "mask", "polygon", "polyline", "points")  # label types
Attribute = dict[str, object]


def task(
    stills: list[Still], classes: list[str], box_classes: list[str], *, only_boxes: bool = False
) -> Documents:
    has_boxes = any(still.boxes for still in stills)
    guessed = {still.guess[0] for still in stills if still.guess}
    # CVAT's exports number the labels in this order.
    labels = [
        (
            name,
            "tag" if name not in box_classes else "any" if name in classes else "rectangle",
            [_attribute(STATUS, "radio", CHECKED, GUESS + name)] if name in guessed else [],
        )
        for name in dict.fromkeys([*box_classes, *classes])
        if name not in (NEW_CLASS, PREDICTED_TAG)
    ]
    if not only_boxes:
        labels.append((NEW_CLASS, "tag", [_attribute(TYPED, "text", "")]))
    if has_boxes:
        status = _attribute(STATUS, "radio", CHECKED, UNCHECKED)
        labels.append((PREDICTED_TAG, "tag", [status, _attribute(COUNTS, "text", "")]))
    described = element(
        "task",
        element("name", "framesift"),
        element("size", str(len(stills))),
        element("mode", "annotation"),
        element("labels", *(_label(*label) for label in labels)),
    )
    images = (_image(position, still, has_boxes) for position, still in enumerate(stills))
    root = element("annotations", element("version", "1.1"), element("meta", described), *images)
    raw = [dict(zip(("name", "type", "attributes"), label, strict=True)) for label in labels]
    return {"annotations.xml": xml_bytes(root), "labels.json": json_bytes(raw)}


def _attribute(name: str, kind: str, *values: str) -> Attribute:
    return {
        "name": name,
        "mutable": False,
        "input_type": kind,
        "default_value": values[0],
        "values": values,
    }


def _label(name: str, kind: str, attributes: list[Attribute]) -> Element:
    def text(value: object) -> str:
        return "\n".join(value) if isinstance(value, tuple) else str(value)

    listed = (
        element("attribute", *(element(key, text(value)) for key, value in attribute.items()))
        for attribute in attributes
    )
    parts = element("name", name), element("type", kind), element("attributes", *listed)
    return element("label", *parts)


def _image(position: int, still: Still, has_boxes: bool) -> Element:
    width, height = still.size
    image = element("image", id=position, name=basename(still.file), width=width, height=height)
    if still.guess:
        status = element("attribute", GUESS + still.guess[0], name=STATUS)
        image.append(element("tag", status, label=still.guess[0], source="auto"))
    if has_boxes:
        counts = json.dumps(Counter(name for name, _ in still.boxes), ensure_ascii=False)
        attributes = (
            element("attribute", UNCHECKED, name=STATUS),
            element("attribute", counts, name=COUNTS),
        )
        image.append(element("tag", *attributes, label=PREDICTED_TAG, source="auto"))
    for name, (x, y, across, down) in still.boxes:
        edges = zip(EDGES, (x, y, x + across, y + down), still.size * 2, strict=True)
        pixels = {key: f"{at * side:.2f}" for key, at, side in edges}
        image.append(element("box", label=name, source="auto", occluded=0, **pixels, z_order=0))
    return image


def read_annotations(text: str, name: str) -> list[LabelRow] | None:
    """Return None if the XML is not CVAT's."""
    rows: list[LabelRow] = []
    classes: tuple[str, ...] = ()
    tagged: set[int] = set()  # the images that went out with predictions
    try:
        events = iterparse(StringIO(text), ("start", "end"))
        if next(events)[1].tag != "annotations":
            return None
        lines = count(1)
        for node in (node for event, node in events if event == "end"):
            if node.tag == "track":
                raise BadValueError(f"{name} holds tracks: export as 'CVAT for images 1.1'")
            if node.tag == "meta":
                classes = _box_classes(node)
            elif node.tag == "image":
                file = node.get("name", "").strip()
                row = LabelRow(next(lines), video=file, place=f"image {file!r}")
                with noting_faults(rows, row):
                    rows += list(_image_rows(node, row, classes))
                if _predicted_tag(node) is not None:
                    tagged.add(row.line)
                node.clear()
    except DefusedXmlException:
        raise BadValueError(f"{name} defines XML entities, which CVAT never does") from None
    except ParseError as error:
        raise BadValueError(f"{name} cannot be read ({error}): export it again") from None
    if any(row.boxes is not None and row.unchecked for row in rows):
        # A blank image may be one in which the model found nothing, and that nobody opened.
        rows = [row for row in rows if row.boxes != () or row.line in tagged]
    return without_blanks(rows, bool(tagged))


def _box_classes(meta: Element) -> tuple[str, ...]:
    names = (
        class_name(label.findtext("name", ""))
        for label in meta.iterfind("*/labels/label")
        # A label with a parent is a point of a skeleton.
        if (label.findtext("type") or "any").strip() in SHAPES and not label.findtext("parent")
    )
    return tuple(dict.fromkeys(filter(None, names)))


def _image_rows(image: Element, row: LabelRow, classes: tuple[str, ...]) -> Iterator[LabelRow]:
    predicted = _predicted_tag(image)
    for tag in (tag for tag in image.iterfind("tag") if tag.get("label") != PREDICTED_TAG):
        attributes = _attributes(tag)
        label, status = class_name(tag.attrib["label"]), attributes.get(STATUS)
        # Without our attribute, as when a task's labels were typed in, only `source` can tell.
        is_uploaded = tag.get("source") in ("auto", "file")
        unchecked = is_uploaded if status is None else status == GUESS + label
        if label := attributes.get(TYPED, "") if label == NEW_CLASS else label:
            yield replace(row, label=label, unchecked=unchecked)
        else:
            yield replace(row, fault="a tag has no class name")
    boxes = tuple(_boxes(image))
    if boxes or not len(image) or predicted is not None:
        # An edit turns "auto" into "semi-auto". Any upload is "file", also of people's boxes.
        sources = {shape.get("source") for shape in image if shape.tag != "tag"}
        is_predicted = predicted is not None or "auto" in sources
        is_edited = not sources.isdisjoint(EDITED) or _differ(predicted or {}, boxes, classes)
        is_same = is_predicted and not is_edited
        unchecked = is_same and (predicted or {}).get(STATUS) != CHECKED
        yield replace(
            row, boxes=boxes, unchecked=unchecked, as_guessed=is_same, box_classes=classes
        )


def _attributes(tag: Element) -> dict[str, str]:
    return {one.get("name", ""): class_name(one.text or "") for one in tag.iterfind("attribute")}


def _predicted_tag(image: Element) -> dict[str, str] | None:
    """Return the attributes of the tag that came with an image's predicted boxes."""
    tag = image.find(f"tag[@label='{PREDICTED_TAG}']")
    return None if tag is None else _attributes(tag)


def _differ(predicted: dict[str, str], boxes: tuple[Box, ...], classes: tuple[str, ...]) -> bool:
    """A class that was renamed or deleted in the whole task is no sign of work on this image."""
    now = Counter(name for name, _ in boxes)
    with suppress(ValueError, AttributeError, RecursionError):
        counts = json.loads(predicted.get(COUNTS, ""))
        return any(now[name] != count for name, count in counts.items() if name in classes)
    return False


def _boxes(image: Element) -> Iterator[Box]:
    for shape in image:

        def numbers(*keys: str, of: Element = shape) -> list[float]:
            return [float(of.attrib[key]) for key in keys]

        degrees = float(shape.get("rotation") or 0)
        match shape.tag:
            case "box":
                points = corners(numbers(*EDGES), degrees)
            case "ellipse":
                x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
                points = corners((x - rx, y - ry, x + rx, y + ry), degrees)
            case "mask":
                x, y, width, height = numbers("left", "top", "width", "height")
                points = [x, y, x + width, y + height]
            case "polygon" | "polyline" | "points":
                points = list(map(float, shape.attrib["points"].replace(";", ",").split(",")))
            case "cuboid" | "skeleton":
                raise ValueError(f"a {shape.tag} is not supported: draw a box or a polygon")
            case _:
                continue
        yield box_around(shape.attrib["label"], points, numbers("width", "height", of=image))
