"""Get the very frames or clips that picks stand for, or say why not. Never other frames."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from more_itertools import chunked, peekable

from framesift.errors import AccessError, Failure, SourceError
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.media.clips import clip
from framesift.media.pictures import Converter
from framesift.media.video import Frame
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, Location, Source, source_id_of
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.source_frames import from_any_location, still_name
from framesift.tasks.select.picks import Pick

# A job's files wait in memory until their source is known not to have changed under them.
STILLS_PER_JOB, CLIPS_PER_JOB = 128, 8
SOURCES_PER_JOB = 32

Each = Callable[[Pick, bytes], None]


@dataclass(frozen=True)
class StillJob:
    source: Source
    locations: list[Location]  # where it has been seen
    picks: list[Pick]  # in order of time


def saved_name(pick: Pick) -> str:
    """Return where in the store a pick's still or clip is kept."""
    if pick.end is None:
        return still_name(pick.id)
    return f"clips/{pick.id}-{round(pick.end * 1000):08d}.mp4"


def encode_picks(
    snapshot: Snapshot,
    picks: Iterable[Pick],
    workers: Workers,
    *,
    save: bool = True,
    each: Each | None = None,
) -> tuple[dict[str, int], list[Failure]]:
    """Save each still or clip that the store lacks, since recorders overwrite their files.

    Return the sizes of all that could be had, by id, and the sources of the others. `each` is
    called with each one's bytes, where it is made. A row of ready-made features has no picture.
    """
    by_source = defaultdict(list)
    for pick in sorted({pick.id: pick for pick in picks}.values(), key=lambda pick: pick.time):
        by_source[source_id_of(pick.id)].append(pick)
    sources, places = snapshot[Source].by_field(by_source), snapshot.places_of(by_source)
    jobs = [
        StillJob(
            sources[source],
            places[source],
            some[start : start + step],
        )
        for source, some in by_source.items()
        if sources[source].kind != "features"
        for step in [STILLS_PER_JOB if some[0].end is None else CLIPS_PER_JOB]
        for start in range(0, len(some), step)
    ]
    batches = list(chunked(jobs, max(1, min(SOURCES_PER_JOB, len(jobs) // (4 * workers.count)))))
    encode = partial(encode_source_picks, store=snapshot.folder.url, save=save, each=each)
    encoding = workers.completed(encode, batches)
    sizes, failures = {}, set()
    for found, failed in track(encoding, "Reading the picks from their sources", len(batches)):
        sizes.update(found)
        failures.update(failed)
    return sizes, sorted(failures, key=lambda failure: failure.source)


def encode_source_picks(
    jobs: list[StillJob], store: str, save: bool, each: Each | None
) -> tuple[dict[str, int], list[Failure]]:
    folder, converter, sizes, failures = Folder(store), Converter(), {}, []
    for job in jobs:
        wanted = []
        for pick in job.picks:
            if size := folder.size(saved_name(pick)):
                sizes[pick.id] = size
                if each:
                    each(pick, folder.read(saved_name(pick)) or b"")
            else:
                wanted.append(pick)
        try:
            files = _encoded(job, wanted, converter) if wanted else []
        except SourceError as error:
            failures.append(Failure(wanted[0].source, str(error)))
            continue
        for pick, data in zip(wanted, files, strict=True):
            sizes[pick.id] = len(data)
            if save:
                with suppress(AccessError):
                    folder.write(saved_name(pick), data)
            if each:
                each(pick, data)
    return sizes, failures


def _encoded(job: StillJob, picks: list[Pick], converter: Converter) -> list[bytes]:
    def encode(each: Iterator["peekable[Frame]"]) -> list[bytes]:
        return [
            converter.jpeg(frames.peek()) if pick.end is None else clip(frames, pick.end)
            for pick, frames in zip(picks, each, strict=True)
        ]

    times = [round(pick.time * MICROSECONDS) for pick in picks]
    return from_any_location(job.source, job.locations, times, encode)
