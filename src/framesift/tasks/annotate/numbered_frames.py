"""Find the samples of `VIDEO_FRAME.txt`, as Ultralytics names the boxes of a video's frames.

It counts from 1, and counts only the frames that it reads. The store knows frames by time, so a
number is trusted only if the video's rate is steady and no frames were skipped.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from framesift.errors import BadValueError
from framesift.formats.rows import LabelRow
from framesift.storage.records import MILLISECOND, Source
from framesift.storage.samples import sample_id
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.matching import Matcher

NUMBERED = re.compile(r"(.+)_(0|[1-9]\d{0,9})")
REMEDY = "give a CSV with each box's video and time"


def by_frame_number(snapshot: Snapshot, rows: Mapping[int, LabelRow]) -> dict[int, LabelRow | None]:
    """Return each row that numbers a video's frame, with its sample's `id` or with a `fault`.

    A frame between two samples gives None.
    """
    numbers: dict[str, dict[int, int]] = defaultdict(dict)
    for at, row in rows.items():
        if row.place.lower().endswith(".txt") and (match := NUMBERED.fullmatch(row.video)):
            numbers[match[1]][at] = int(match[2])
    videos = [LabelRow(0, video=name, place=name) for name in numbers]
    matcher = Matcher(snapshot, videos)
    found: dict[int, LabelRow | None] = {}
    for position, subject in matcher.subjects()[0].items():
        source, own = matcher.sources[subject.source], numbers[videos[position].video]
        if source.kind != "video":
            continue
        times = matcher.table.times[matcher.table.rows_between(source.id)]
        try:
            samples = _samples_by_number(source, times, own.values())
        except BadValueError as error:
            found |= {at: replace(rows[at], fault=str(error)) for at in own}
        else:
            for at, number in own.items():
                found[at] = replace(rows[at], id=samples[number]) if number in samples else None
    return found


def _samples_by_number(
    source: Source, times: np.ndarray, numbers: Collection[int]
) -> dict[int, str]:
    count = source.packets + 1
    # Timestamps span from the first frame to the last. A raw stream's duration includes the last.
    step = max(source.duration / max(source.packets if source.seekable else count, 1), 1)
    positions = np.rint(times / step).astype(int)
    if (np.abs(times - positions * step) > 2 * MILLISECOND).any():
        raise BadValueError(f"it counts the frames of a video whose rate varies: {REMEDY}")
    if min(numbers) < 1 or not (count + 1) // 2 < max(numbers) <= count:
        raise BadValueError(
            f"its video has frames 1 to {count:,}, but the files count from {min(numbers):,} to "
            f"{max(numbers):,}, so frames may have been skipped, as by vid_stride: {REMEDY}"
        )
    pairs = zip(positions.tolist(), times.tolist(), strict=True)
    return {position + 1: sample_id(source.id, time) for position, time in pairs}
