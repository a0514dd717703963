"""Write a selection as a folder of stills with a manifest."""

from dataclasses import astuple, dataclass
from itertools import count

from framesift.labelling.manifest import manifest
from framesift.storage.files import Folder
from framesift.storage.store import open_store, still_name
from framesift.tasks.selection import recorded_picks
from framesift.tasks.status import Failure
from framesift.tasks.stills import save_stills
from framesift.tasks.workers import Threads


@dataclass(frozen=True)
class Exported:
    selection: str
    folder: str
    manifest: str
    exported: int
    failed: list[Failure]


def export(store: str, to: str, selection: str | None = None) -> Exported:
    opened, folder = open_store(store), Folder(to)
    round_, picks = recorded_picks(opened, selection)
    failed = save_stills(opened, picks, Threads())
    written = []
    for pick in picks:
        if jpeg := opened.folder.read(still_name(pick.id)):
            folder.write(f"{pick.id}.jpg", jpeg)
            written.append(astuple(pick))
    table = manifest(written)
    # An earlier manifest may hold someone's labels by now, so it is never replaced.
    names = ("manifest.csv" if n == 1 else f"manifest-{n}.csv" for n in count(1))
    name = next(name for name in names if folder.read(name) in (None, table))
    folder.write(name, table)
    return Exported(round_.id, folder.url, folder.url_of(name), len(written), failed)
