"""Read and write a CSV with a row for each box: people's, or with scores a model's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from unicodedata import normalize

from framesift.errors import BadValueError
from framesift.formats.box_columns import SHARES, BoxColumns, Size
from framesift.formats.delimited import Row, csv_bytes, read_delimited
from framesift.formats.label_table import HEADINGS, NUMBER, find_columns, heading, number, seconds
from framesift.formats.rows import LabelRow, box_around, noting_faults, predictions_error
from framesift.formats.stills import Documents, Still

CLASSES = ("label", "class name", "category name", "class", "category", "class id", "category id")
FIELDS = {
    "id": HEADINGS["id"],
    "video": (*HEADINGS["video"], "image id"),
    "time": HEADINGS["time"],
    "label": (*CLASSES, "cls", "name"),
    "score": ("score", "confidence", "conf", "confidence score", "probability", "prob"),
    "left": ("xmin", "x1", "left", "xtl", "bbox x", "bbox left", "x"),
    "top": ("ymin", "y1", "top", "ytl", "bbox y", "bbox top", "y"),
    "right": ("xmax", "x2", "right", "xbr"),
    "bottom": ("ymax", "y2", "bottom", "ybr"),
    "x centre": ("x center", "x centre", "center x", "centre x", "cx", "xc"),
    "y centre": ("y center", "y centre", "center y", "centre y", "cy", "yc"),
    "width": ("bbox width", "box width", "width", "w"),
    "height": ("bbox height", "box height", "height", "h"),
    "image width": ("image width", "img width", "frame width"),
    "image height": ("image height", "img height", "frame height"),
}
CORNERS = ("left", "top", "right", "bottom")
CENTRED = ("x centre", "y centre", "width", "height")
LAYOUTS = (CORNERS, ("left", "top", "width", "height"), CENTRED)
LARGEST_SHARE = 2  # a box may stick out of its frame
SAMPLE_ID = re.compile(r"[0-9a-f]{16}-\d", re.I)  # another `id` is the box's own
Columns = dict[str, int]


def predictions(stills: Sequence[Still], classes: Sequence[str]) -> Documents:
    """Write corners in pixels. A frame with no box has a row with those cells empty."""

    def rows() -> Iterator[list[object]]:
        yield [
            *("id", "file", "source", "time", "image_width", "image_height"),
            *("class", "score", "xmin", "ymin", "xmax", "ymax", "camera", "clock"),
        ]
        for still in stills:
            frame: list[object] = [still.id, still.file, still.source, still.time, *still.size]
            for (name, (x, y, width, height)), score in still.scored_boxes():
                edges = zip((x, y, x + width, y + height), still.size * 2, strict=True)
                corners = (round(at * side, 2) for at, side in edges)
                yield [*frame, name, round(score, 6), *corners, still.camera, still.clock]
            if not still.boxes:
                yield [*frame, *[""] * 6, still.camera, still.clock]

    return {"predictions.csv": csv_bytes(rows())}


def read_boxes(data: bytes, name: str) -> BoxColumns | None:
    """Return None if the table has no columns for boxes."""
    table = read_delimited(data, name, lambda cells: _columns(cells, name, None))
    return table and _boxes(*table)


def read_labels(data: bytes, name: str, field: str | None) -> list[LabelRow] | None:
    """Return a row for each frame, or None if the table has no columns for boxes."""
    if (table := read_delimited(data, name, lambda cells: _columns(cells, name, field))) is None:
        return None
    if "score" in table[0]:
        raise predictions_error(name)
    found = _boxes(*table)
    owners, codes, _, edges = found.arrays()
    starts, classes = owners.searchsorted(range(len(found.frames) + 1)), tuple(found.classes)
    rows: list[LabelRow] = []
    for row, size, own in zip(
        found.frames, found.sizes, map(slice, starts, starts[1:]), strict=True
    ):
        with noting_faults(rows, row):
            boxes = tuple(
                box_around(classes[code], (left, top, right, bottom), size)
                if size
                else (classes[code], (left, top, right - left, bottom - top))
                for code, (left, top, right, bottom) in zip(
                    codes[own], edges[own].tolist(), strict=True
                )
                if right > left and bottom > top
            )
            if not boxes and own.stop > own.start:
                raise ValueError("its box has no width or no height")
            rows.append(replace(row, boxes=boxes, in_pixels=not size, box_classes=classes))
    return rows


def _columns(cells: list[str], name: str, field: str | None) -> Columns | None:
    """Return each field's column if these cells are the header of a table of boxes."""
    headings = set(map(heading, cells))
    present = {key for key, names in FIELDS.items() if headings & set(map(heading, names))}
    if not any(present.issuperset(layout) for layout in LAYOUTS):
        return None
    if not (columns := find_columns(cells, name, FIELDS | ({"label": (field,)} if field else {}))):
        raise BadValueError(
            f"{name} has boxes, but lacks a column for their '{field or 'class'}', or for their "
            "frame: 'id', 'image', or 'video' and 'time'"
        )
    return columns


def _boxes(columns: Columns, body: Iterator[Row]) -> BoxColumns:
    layout = next(layout for layout in LAYOUTS if columns.keys() >= set(layout))
    if layout == CORNERS:  # beside which a width and height are the image's, or else the box's
        columns = {f"image {s}": columns[s] for s in ("width", "height") if s in columns} | columns
    length = max(columns.values()) + 1

    def getter(*fields: str) -> "itemgetter[tuple[int, ...]]":
        return itemgetter(*(columns.get(field, -1) for field in fields))

    place_of, box_of = getter("id", "video", "time"), getter(*layout)
    rest_of, size_of = getter("label", "score"), getter("image width", "image height")
    found, frames = BoxColumns(), dict[tuple[str, str, object], int]()
    place, frame, unscored = None, 0, dict[int, int]()
    for line, cells in body:
        cells += [""] * max(length + 1 - len(cells), 1)  # the last stands for absent columns
        if place != (place := place_of(cells)):
            sample, video, time = place
            sample = sample if not video or SAMPLE_ID.search(sample) else ""
            key = sample, video, _instant(time)
            if (frame := frames.setdefault(key, len(frames))) == len(found.frames):
                found.add_frame(LabelRow(line, id=sample, video=video, time=time), None)
        texts, (label, score) = box_of(cells), rest_of(cells)
        try:
            if label or any(texts):
                if not (label and all(texts)):
                    raise ValueError("a box needs a class and four coordinates")
                edges = _edges(layout, *map(_signed, texts))
                found.add_box(frame, label, edges, _signed(score) if score else None)
                if not score:
                    unscored.setdefault(frame, line)
                if found.sizes[frame] is None and all(size := size_of(cells)):
                    found.sizes[frame] = _image_size(size, edges)
        except ValueError as error:
            found.fail(frame, error, line)
    for frame, line in unscored.items() if found.has_scores else ():
        found.fail(frame, "a box has no score, though others have", line)
    _detect_shares(found)
    return found


def _detect_shares(found: BoxColumns) -> None:
    """Go by most boxes, so that one slip does not turn a table of shares into pixels."""
    frames, _, _, edges = found.arrays()
    too_large = (edges > LARGEST_SHARE).any(axis=1)
    if 2 * too_large.sum() < max(len(edges), 1):
        found.sizes = [SHARES] * len(found.sizes)
        for frame in frames[too_large].tolist():
            found.fail(frame, "a box is in pixels, while most are in shares of the frame")


def _instant(time: str) -> object:
    """Return what 1, 1.0 and 0:01 have in common."""
    with suppress(BadValueError):
        return seconds(time)
    return time


def _signed(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        text = normalize("NFKC", text)
    is_negative = text.startswith(("-", "−"))
    if not NUMBER.fullmatch(text[is_negative:]):
        raise ValueError(f"{text!r} is not a number")
    return -number(text[1:]) if is_negative else number(text)


def _edges(layout: Sequence[str], a: float, b: float, c: float, d: float) -> Sequence[float]:
    if layout == CENTRED:
        return a - c / 2, b - d / 2, a + c / 2, b + d / 2
    return (a, b, c, d) if layout == CORNERS else (a, b, a + c, b + d)


def _image_size(cells: Sequence[str], edges: Sequence[float]) -> Size | None:
    """Return None for a width and height that only repeat the box's."""
    (width, height), (left, top, right, bottom) = map(number, cells), edges
    is_of_box = abs(right - left - width) <= 1.01 and abs(bottom - top - height) <= 1.01
    return (width, height) if width and height and not is_of_box else None
