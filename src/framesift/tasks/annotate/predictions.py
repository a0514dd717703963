"""Read a file of a detector's boxes, and find the store's frames that they are on."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError
from framesift.formats.box_columns import BoxColumns
from framesift.formats.predictions import READABLE, read_bundle, read_file
from framesift.formats.rows import LabelRow
from framesift.storage.files import filesystem, plain_url, reaching
from framesift.storage.samples import sample_id
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.bundles import read_bytes, read_path, sizes_under
from framesift.tasks.annotate.matching import Matcher, Unmatched
from framesift.tasks.annotate.numbered_frames import by_frame_number
from framesift.tasks.annotate.recording import Subject

FrameBoxes = tuple[np.ndarray, np.ndarray, np.ndarray]
FARTHEST = 1.1  # shares. A box that starts beyond this was measured on a larger picture


@dataclass(frozen=True)
class Predictions:
    classes: tuple[str, ...]
    # By sample id: boxes (left, top, width, height, as shares), scores, positions in `classes`.
    frames: dict[str, FrameBoxes]
    unmatched: list[Unmatched]


def read_predictions(snapshot: Snapshot, path: str) -> Predictions:
    """Read a file, folder or zip. Raise BadValueError if nothing in it fits a frame."""
    files = _read(url := plain_url(path))
    classes = tuple(dict.fromkeys(name for boxes in files for name in boxes.classes))
    versions: dict[str, list[tuple[LabelRow, FrameBoxes]]] = defaultdict(list)
    unmatched: list[Unmatched] = []
    for boxes in files:
        for sample, row, found in _placed(snapshot, boxes, classes, unmatched):
            versions[sample].append((row, found))
    frames = {}
    for sample, own in versions.items():
        (_, first), *others = [version for version in own if len(version[1][1])] or own
        if all(all(map(np.array_equal, first, other)) for _, other in others):
            frames[sample] = first
        else:
            unmatched += (
                Unmatched.of(row, "its frame is also given other boxes") for row, _ in own
            )
    unmatched.sort(key=lambda row: row.row)
    if not frames:
        cause = unmatched[0].reason if unmatched else "it lists none that was sampled"
        raise BadValueError(f"no prediction in {url} fits a frame of the store: {cause}")
    return Predictions(classes=classes, frames=frames, unmatched=unmatched)


def require_predictions(path: str) -> None:
    with reaching(url := plain_url(path)):
        if not filesystem(url).exists(url):
            raise BadValueError(f"there is no file of predictions {url}: check the path")


def _read(url: str) -> list[BoxColumns]:
    folder, name = posixpath.split(url)

    def one(data: bytes) -> list[BoxColumns]:
        is_json = name.lower().endswith(".json")
        others = [file for file in sizes_under(folder, 1) if file != name] if is_json else []
        boxes = read_file(data, url, others, lambda file: read_bytes(f"{folder}/{file}"))
        return [boxes] if boxes else []

    require_predictions(url)
    with reaching(url):
        if files := read_path(url, one, read_bundle):
            return files
    raise BadValueError(f"{url} holds no predicted boxes: give {READABLE}")


def _match(
    snapshot: Snapshot, rows: list[LabelRow], unmatched: list[Unmatched]
) -> tuple[Matcher, dict[int, Subject]]:
    """Match by name, and then by frame number, since an image may be called `video_12` too."""
    subjects, left_out = (matcher := Matcher(snapshot, rows)).subjects()
    unnamed = {at: row for at, row in enumerate(rows) if at not in subjects}
    if numbered := by_frame_number(snapshot, unnamed):
        kept = {at: new for at, row in enumerate(rows) if (new := numbered.get(at, row))}
        found, left_out = (matcher := Matcher(snapshot, list(kept.values()))).subjects()
        subjects = {at: found[position] for position, at in enumerate(kept) if position in found}
    unmatched += left_out
    return matcher, subjects


def _placed(
    snapshot: Snapshot, boxes: BoxColumns, classes: tuple[str, ...], unmatched: list[Unmatched]
) -> Iterator[tuple[str, LabelRow, FrameBoxes]]:
    """Yield each frame's sample, row and boxes, and add those that fit none to `unmatched`."""
    matcher, subjects = _match(snapshot, boxes.frames, unmatched)
    sizes = np.full((len(boxes.frames), 2), np.inf)
    for at, subject in list(subjects.items()):
        try:
            sizes[at] = boxes.sizes[at] or matcher.size_of(subject)
        except BadValueError as error:
            unmatched.append(Unmatched.of(boxes.frames[at], str(error)))
            del subjects[at]

    owners, codes, scores, edges = boxes.arrays()
    edges /= np.tile(sizes, 2)[owners]
    outside = set(owners[(edges[:, :2] > FARTHEST).any(axis=1)].tolist())
    areas = edges.clip(0, 1).astype(np.float32)
    areas[:, 2:] -= areas[:, :2]
    kept = (areas[:, 2:] > 0).all(axis=1)
    positions = {name: position for position, name in enumerate(classes)}
    codes = np.array([positions[name] for name in boxes.classes], np.int32)[codes[kept]]
    areas, scores = areas[kept], scores[kept].astype(np.float32)
    starts = owners[kept].searchsorted(np.arange(len(sizes) + 1))
    for at, subject in subjects.items():
        row, own = boxes.frames[at], slice(starts[at], starts[at + 1])
        if at in outside:
            reason = "a box lies outside the frame, which is {:g} × {:g}".format(*sizes[at])
            unmatched.append(Unmatched.of(row, reason))
        else:
            yield (
                sample_id(subject.source, subject.start),
                row,
                (areas[own], scores[own], codes[own]),
            )
