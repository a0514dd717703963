"""Read and write a detector's boxes as `yolo predict save_txt save_conf` does."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import PurePosixPath

import yaml

from framesift.formats import yolo
from framesift.formats.box_columns import SHARES, BoxColumns
from framesift.formats.rows import PREDICTED
from framesift.formats.stills import Documents, Still

HIGHEST_SCORE = 0.999999  # a score of 1 marks ground truth


def predictions(stills: Sequence[Still], classes: Sequence[str]) -> Documents:
    """A text file has its still's name, and its id too where the name alone would be mistaken."""
    numbers = {name: number for number, name in enumerate(classes)}
    settings = {"names": dict(enumerate(classes)), PREDICTED: True}
    documents = {"data.yaml": yaml.safe_dump(settings, sort_keys=False).encode()}
    stems = [PurePosixPath(still.file).stem for still in stills]
    uses = Counter([*map(str.casefold, stems), *yolo.IMAGE_LISTS])
    for still, stem in zip(stills, stems, strict=True):
        if uses[stem.casefold()] > 1 or yolo.NAME_LISTS.fullmatch(f"{stem}.txt"):
            stem = f"{stem}_{still.id}"
        documents[f"{stem}.txt"] = "".join(
            f"{yolo.box_line(numbers[name], area)} {min(score, HIGHEST_SCORE):.6f}\n"
            for (name, area), score in still.scored_boxes()
        ).encode()
    return documents


def read_texts(
    files: Collection[str], read: Callable[[str], bytes], decode: Callable[[bytes, str], str]
) -> BoxColumns | None:
    """Return None if no text file holds boxes. Without names, classes are called by number."""
    paths = list(map(PurePosixPath, files))
    if not (texts := yolo.box_texts(paths, read, decode)):
        return None
    names, keypoints, _ = yolo.read_settings(paths, lambda file: decode(read(file), file))
    lines = (line for text in texts.values() for line in (text or "").splitlines())
    used = set() if names else {word for line in lines for word in line.split(None, 1)[:1]}
    found = BoxColumns(yolo.numbered_classes(names, map(yolo.class_number, used)))
    name_of = cache(partial(yolo.class_of, names=names))
    for line, (path, text) in enumerate(texts.items(), 1):
        frame = found.add_frame(yolo.file_row(line, str(path)), SHARES)
        try:
            if text is None:
                raise ValueError("it is not text, or has too many lines")
            for word, *rest in filter(None, map(str.split, text.splitlines())):
                points, score = _shape_and_score(list(map(float, rest)), keypoints)
                found.add_box(frame, name_of(word), yolo.edges_of(points), score)
        except ValueError as error:
            found.fail(frame, error)
    return found


def _shape_and_score(values: list[float], keypoints: int) -> tuple[list[float], float | None]:
    """A box or polygon is followed by any keypoints, a confidence, and a track's id."""
    if keypoints or len(values) == 5 or (len(values) == 6 and values[5].is_integer()):
        shape, rest = values[:4], values[4 + keypoints :]
    else:
        end = len(values) - (1 if len(values) % 2 else 2 if values and values[-1] > 2 else 0)
        shape, rest = values[:end], values[end:]
    is_track = len(rest) == 1 and rest[0] >= 1 and rest[0].is_integer()
    return shape, rest[0] if rest and not is_track else None
