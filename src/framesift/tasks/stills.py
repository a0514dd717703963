"""Get the very frames or clips that picks stand for, or say why not. Never other frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from framesift.errors import SourceError, reason_of
from framesift.media.clips import clip
from framesift.media.pictures import Converter
from framesift.media.survey import survey
from framesift.media.video import Video
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, Location, Source
from framesift.storage.store import Store
from framesift.storage.table import source_id_of
from framesift.tasks.discovery import SourceFile, look_again, reading
from framesift.tasks.picks import Pick
from framesift.tasks.progress import track
from framesift.tasks.registration import continues
from framesift.tasks.status import Failure
from framesift.tasks.workers import Workers

# A job's files wait in memory until their source is known not to have changed under them.
STILLS_PER_JOB, CLIPS_PER_JOB = 128, 8


@dataclass(frozen=True)
class StillJob:
    source: Source
    locations: list[Location]  # where it has been seen
    picks: list[Pick]  # in order of time


def saved_name(pick: Pick) -> str:
    """Return where in the store a pick's still or clip is kept."""
    if pick.end is None:
        return f"stills/{pick.id}.jpg"
    return f"clips/{pick.id}-{round(pick.end * 1000):08d}.mp4"


def encode_picks(
    store: Store, picks: Iterable[Pick], workers: Workers, *, save: bool = True
) -> tuple[dict[str, int], list[Failure]]:
    """Save each still or clip that the store lacks, since recorders overwrite their files.

    Return the sizes of all that could be had, by id, and the sources of the others.
    """
    catalogue = store.journal.latest()
    by_source = defaultdict(list)
    for pick in sorted({pick.id: pick for pick in picks}.values(), key=lambda pick: pick.time):
        by_source[source_id_of(pick.id)].append(pick)
    jobs = [
        StillJob(
            catalogue.sources[source],
            [catalogue.locations[url] for url in catalogue.names[source]],
            some[start : start + step],
        )
        for source, some in by_source.items()
        for step in [STILLS_PER_JOB if some[0].end is None else CLIPS_PER_JOB]
        for start in range(0, len(some), step)
    ]
    encoding = workers.completed(partial(encode_source_picks, store=store.url, save=save), jobs)
    sizes, failures = {}, set()
    for found, failure in track(encoding, "Reading the picks from their videos", len(jobs)):
        sizes.update(found)
        failures.add(failure)
    return sizes, sorted(filter(None, failures), key=lambda failure: failure.source)


def encode_source_picks(
    job: StillJob, store: str, save: bool
) -> tuple[dict[str, int], Failure | None]:
    folder = Folder(store)
    sizes = {pick.id: size for pick in job.picks if (size := folder.size(saved_name(pick)))}
    wanted, reason = [pick for pick in job.picks if pick.id not in sizes], ""
    for location in job.locations if wanted else []:
        try:
            files = _files(job.source, location, wanted)
        except (SourceError, OSError) as error:
            reason = reason_of(error)
            continue
        for pick, data in zip(wanted, files, strict=True):
            sizes[pick.id] = len(data)
            if save:
                folder.write(saved_name(pick), data)
        return sizes, None
    return sizes, Failure(wanted[0].source, reason) if wanted else None


def _files(source: Source, location: Location, picks: list[Pick]) -> list[bytes]:
    file = look_again(SourceFile(location.url, "", 0, True))
    if not file.stamp:
        raise SourceError("it is gone: ingest it from its new place")
    with reading(file) as stream:
        is_same = (file.stamp, source.digest) == (location.stamp, location.digest)
        found = None if is_same else survey(stream, source.packets)
        if found and not continues(found, source):
            raise SourceError("it holds another recording now")
        files = list(_encoded(Video(stream, (found or source).seekable), picks))
    if len(files) < len(picks):
        raise SourceError("it no longer has a frame at the sample's time")
    return files


def _encoded(video: Video, picks: list[Pick]) -> Iterator[bytes]:
    """Stop at the first pick whose frame is not there."""
    converter = Converter()
    starts = [Fraction(round(pick.time * MICROSECONDS), MICROSECONDS) for pick in picks]
    for pick, start, frames in zip(picks, starts, video.from_each(starts), strict=True):
        if not (frames and abs(frames.peek().time - start) * MICROSECONDS < 1):
            return
        yield converter.jpeg(frames.peek()) if pick.end is None else clip(frames, pick.end)
