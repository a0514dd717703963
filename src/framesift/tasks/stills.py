"""Get the very frames that samples stand for, or say why not. Never another frame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from framesift.errors import SourceError
from framesift.media.pictures import Converter
from framesift.media.survey import survey
from framesift.media.video import Video
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, Location, Source
from framesift.storage.store import Store, still_name
from framesift.storage.table import source_id_of
from framesift.tasks.discovery import SourceFile, look_again, reading
from framesift.tasks.progress import track
from framesift.tasks.registration import continues
from framesift.tasks.selection import Pick
from framesift.tasks.status import Failure
from framesift.tasks.workers import Workers


@dataclass(frozen=True)
class StillJob:
    source: Source
    locations: list[Location]  # where it has been seen
    picks: list[Pick]


def save_stills(store: Store, picks: Iterable[Pick], workers: Workers) -> list[Failure]:
    """Save in the store each still that it lacks, since recorders overwrite their files."""
    catalogue = store.journal.latest()
    by_source = defaultdict(list)
    for pick in picks:
        by_source[source_id_of(pick.id)].append(pick)
    jobs = [
        StillJob(
            catalogue.sources[source],
            [catalogue.locations[url] for url in catalogue.names[source]],
            picks,
        )
        for source, picks in by_source.items()
    ]
    saving = workers.completed(partial(save_source_stills, store=store.url), jobs)
    failures = filter(None, track(saving, "Saving stills", len(jobs)))
    return sorted(failures, key=lambda failure: failure.source)


def save_source_stills(job: StillJob, store: str) -> Failure | None:
    folder = Folder(store)
    wanted = {
        round(pick.time * MICROSECONDS): pick.id
        for pick in job.picks
        if not folder.has(still_name(pick.id))
    }
    reason = ""
    for location in job.locations:
        try:
            for times in _in_batches(wanted):
                for time, jpeg in _stills(job.source, location, times).items():
                    folder.write(still_name(wanted.pop(time)), jpeg)
        except (SourceError, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
    return Failure(job.picks[0].source, reason) if wanted else None


def _in_batches(times: Iterable[int], size: int = 256) -> Iterator[list[int]]:
    """Stills wait in memory until their file is known not to have changed under them."""
    ordered = sorted(times)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def _stills(source: Source, location: Location, times: list[int]) -> dict[int, bytes]:
    file = look_again(SourceFile(location.url, "", 0, True))
    if not file.stamp:
        raise SourceError("it is gone: ingest it from its new place")
    converter, stills = Converter(), {}
    with reading(file) as stream:
        is_same = (file.stamp, source.digest) == (location.stamp, location.digest)
        if not is_same and not continues(survey(stream, source.packets), source):
            raise SourceError("it holds another recording now")
        video = Video(stream, source.seekable and is_same)
        for frame in video.at([Fraction(time, MICROSECONDS) for time in times]):
            stills[round(frame.time * MICROSECONDS)] = converter.jpeg(frame)
    if stills.keys() != set(times):
        raise SourceError("it no longer has a frame at the sample's time")
    return stills
