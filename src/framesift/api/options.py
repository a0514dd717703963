"""Turn the options that users give into the typed values that tasks take."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from framesift.api.parsing import parse_budget, parse_moment, parse_seconds
from framesift.errors import BadValueError
from framesift.formats.rows import LabelRow, class_name
from framesift.models.detectors.detections import MIN_SCORE
from framesift.models.detectors.names import detector_name
from framesift.storage.files import plain_url
from framesift.storage.records import BOXES, MICROSECONDS
from framesift.tasks.select.request import Request, Scope

if TYPE_CHECKING:
    from framesift.tasks.evaluate.evaluation import Experiment
    from framesift.tasks.ingest.discovery import SourceFile
    from framesift.tasks.ingest.ingest import Plan

Path = str | os.PathLike[str]
Names = Path | Iterable[Path]  # one, or several

LONGEST_TARGET = 100  # characters
TOOLS, BOX_FORMATS = ("label-studio", "cvat"), ("coco", "yolo")


def listed(names: Names | None) -> list[str]:
    is_one = isinstance(names, str | os.PathLike)
    return [os.fspath(name) for name in ([names] if is_one else names or ())]  # type: ignore[union-attr,arg-type]


def text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def target_name(name: str | None) -> str | None:
    """A target's name is spelled as a class's is, so that case makes no difference."""
    if name is not None and not 0 < len(class_name(name)) <= LONGEST_TARGET:
        raise BadValueError(f"`target=` must be a name of 1 to {LONGEST_TARGET} characters")
    return name and class_name(name)


def class_names(text: str) -> list[str]:
    return list(filter(None, map(class_name, text.split(","))))


def named_detector(asked: Path | None) -> str | None:
    return None if asked is None else detector_name(os.fspath(asked))


def min_score(asked: float | None) -> float:
    if asked is not None and not 0.001 <= asked <= 1:
        raise BadValueError(f"`min_score=` must be between 0.001 and 1, not {asked}")
    return asked or MIN_SCORE


def check_export(
    selection: str | None,
    format: str,
    classes: str | Sequence[str],
    image_url: str | None,
    labelled: bool,
    test_set: bool,
    target: str | None,
) -> None:
    is_tool, has_boxes = format in TOOLS, format in BOX_FORMATS
    for is_wrong, rule in [
        (not (is_tool or has_boxes or format == "folder"), f"there is no `format=` {format}"),
        (labelled and selection, "`labelled=` writes all rounds' labels: name no selection"),
        (labelled and is_tool, "`labelled=` takes `format=` folder, coco or yolo"),
        (not labelled and has_boxes, f"`format=` {format} needs `labelled=`"),
        (test_set and not labelled, "`test_set=` needs `labelled=`"),
        (test_set and has_boxes, f"{format} has the test set as a split: drop `test_set=`"),
        (classes and not is_tool, "`classes=` needs `format=` label-studio or cvat"),
        (image_url and format != TOOLS[0], "`image_url=` needs `format=` label-studio"),
        (has_boxes and target_name(target) not in (None, BOXES), f"{format} holds only boxes"),
    ]:
        if is_wrong:
            raise BadValueError(rule)


def scope(
    source: Names | None,
    since: datetime | str | None,
    only: Collection[str] | None = None,
    keep_junk: bool = False,
) -> Scope:
    return Scope(only, listed(source), parse_moment(since, "since") if since else None, keep_junk)


def label_rows(
    labels: Path | Mapping[str, object], field: str | None
) -> tuple[list[LabelRow], str]:
    """Also return where they are from. A key is a sample's id, or the name of a source."""
    if not isinstance(labels, Mapping):
        from framesift.tasks.annotate.label_files import read_rows

        return read_rows(os.fspath(labels), field=field), plain_url(labels)
    names = {key: "" if label is None else class_name(str(label)) for key, label in labels.items()}
    if blank := [key for key, name in names.items() if not name]:
        raise BadValueError(f"the label of {blank[0]} is empty: to take one back, use `unlabel()`")
    rows = [
        LabelRow(n, name, video=os.fspath(key)) for n, (key, name) in enumerate(names.items(), 1)
    ]
    return rows, "a call from Python"


def ingest_plan(
    sources: Names,
    fps: float = 1,
    embedder: Path | None = None,
    files: "list[SourceFile] | None" = None,
    *,
    crop: str | Sequence[float] | None = None,
    **setup: Any,
) -> "Plan":
    from framesift.tasks.ingest.ingest import plan_ingest
    from framesift.tasks.ingest.setup import Setup

    written = crop if crop is None or isinstance(crop, str) else ",".join(map(str, crop))
    return plan_ingest(listed(sources), fps, text(embedder), Setup(crop=written, **setup), files)


def experiment(
    strategy: str | Sequence[str] | None = None,
    since: datetime | str | None = None,
    source: Names | None = None,
    **sizes: Any,
) -> "Experiment":
    from framesift.tasks.evaluate.evaluation import Experiment

    names = " ".join(listed(strategy)).replace(",", " ").split()
    return Experiment(scope(source, since), None if strategy is None else tuple(names), **sizes)


def request(
    budget: int | str,
    *,
    target: str | None = None,
    strategy: str = "auto",
    seed: int = 0,
    per_source: int | None = None,
    per_camera: int | None = None,
    min_gap: float | str | None = None,
    since: datetime | str | None = None,
    source: Names | None = None,
    priority: Path | None = None,
    packet: float | str | None = None,
    favour: str | Sequence[str] | None = None,
    detector: Path | None = None,
    keep_junk: bool = False,
    only: Collection[str] | None = None,
) -> Request:
    """The options of `Store.select`. It raises on a wrong one, so it also serves to check them."""
    from framesift.selectors.checks import as_count
    from framesift.selectors.strategies import find_strategy
    from framesift.tasks.select.priorities import read_scores

    find_strategy(strategy)
    length = None if packet is None else int(parse_seconds(packet, "packet") * MICROSECONDS)
    if length == 0:
        raise BadValueError("`packet=` must be longer than zero")
    return Request(
        budget=parse_budget(budget),
        strategy=strategy,
        seed=as_count(seed, "`seed=`", 0),
        target=target_name(target),
        scope=scope(source, since, only, keep_junk),
        per_source=None if per_source is None else as_count(per_source, "`per_source=`", 1),
        per_camera=None if per_camera is None else as_count(per_camera, "`per_camera=`", 1),
        min_gap=int(parse_seconds(min_gap or 0, "min_gap") * MICROSECONDS),
        packet=length,
        priority=read_scores(os.fspath(priority)) if priority else (),
        favour=[name for names in listed(favour) for name in class_names(names)],
        detector=named_detector(detector),
    )
