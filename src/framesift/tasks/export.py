"""Write a selection as a folder of stills or clips, with a manifest."""

from dataclasses import dataclass
from itertools import count

from framesift.labelling.manifest import file_name, manifest
from framesift.storage.files import Folder
from framesift.storage.store import open_store
from framesift.tasks.picks import recorded_picks
from framesift.tasks.status import Failure
from framesift.tasks.stills import encode_picks, saved_name
from framesift.tasks.workers import Threads


@dataclass(frozen=True)
class Exported:
    selection: str
    folder: str
    manifest: str
    exported: int
    bytes: int
    failed: list[Failure]


def export(store: str, to: str, selection: str | None = None) -> Exported:
    opened, folder = open_store(store), Folder(to)
    round_, picks = recorded_picks(opened, selection)
    sizes, failed = encode_picks(opened, picks, Threads())
    written = []
    for pick in picks:
        if data := opened.folder.read(saved_name(pick)):
            folder.write(file_name(pick), data)
            written.append(pick)
    table = manifest(written)
    # An earlier manifest may hold someone's labels by now, so it is never replaced.
    names = ("manifest.csv" if n == 1 else f"manifest-{n}.csv" for n in count(1))
    name = next(name for name in names if folder.read(name) in (None, table))
    folder.write(name, table)
    size = sum(sizes.values()) + len(table)
    return Exported(round_.id, folder.url, folder.url_of(name), len(written), size, failed)
