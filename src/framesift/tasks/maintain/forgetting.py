"""Take sources out of a store for good: their features, their pixels, and all made of them."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

from framesift.errors import BadValueError
from framesift.media.secrets import without_secrets
from framesift.storage.catalogue import Catalogue
from framesift.storage.files import plain_url
from framesift.storage.leftovers import clear_groups, loose_weights, named_after, reports_showing
from framesift.storage.records import Forgotten, Record, Retired, Segment, source_id_of
from framesift.storage.segments import rewrite
from framesift.storage.store import Store, open_store
from framesift.storage.table import SAMPLE_ID

LISTED = 3
STREAM = re.compile(r"(?!s3:|file:)\w+://", re.IGNORECASE)


@dataclass(frozen=True)
class Loss:
    """What goes that no ingest can bring back."""

    labels: int  # class labels, and samples marked with boxes
    models: int


@dataclass(frozen=True)
class Forgot:
    sources: list[str]  # their names; none if they had been forgotten before
    samples: int
    labels: int
    models: int
    reports: int
    files: int  # that were deleted, in all


def forget(store: str, names: Sequence[str], confirm: Callable[[Loss], None]) -> Forgot:
    """`confirm` is called if labels would go, and refuses by raising.

    Called again for the same source, it finishes what an interrupted call began.
    """
    opened = open_store(store)
    catalogue, folder = opened.journal.latest(), opened.folder
    finder = _Finder(catalogue)
    sources = {source for name in names for source in finder.find(name)}
    table = opened.table(only=sources)
    shown = sorted(catalogue.name_of(source) for source in sources if source in catalogue.sources)
    loss = _bury(opened, sources, confirm)

    reports = reports_showing(folder, catalogue.forgotten)
    files = {*named_after(folder, catalogue.forgotten), *reports, *loose_weights(folder)}
    folder.remove_all(entry.name for entry in files)
    # No record says whose rows a retired or uncommitted segment holds, so all of them go now.
    files.update(clear_groups(opened, inf))
    return Forgot(shown, len(table), loss.labels, loss.models, len(reports), len(files))


def _bury(store: Store, sources: Set[str], confirm: Callable[[Loss], None]) -> Loss:
    """Commit the tombstone, and in place of each segment with their rows one without."""
    agreed, remains = Loss(0, 0), dict[str, list[Segment]]()

    def decide(catalogue: Catalogue) -> list[Record]:
        nonlocal agreed
        if not (living := catalogue.sources.keys() & sources):
            return []
        if (loss := _loss(catalogue, living)).labels > agreed.labels:
            confirm(loss)
        agreed = loss
        holding = [s for s in catalogue.segments if any(p.source in living for p in s.parts)]
        for segment in holding:
            if segment.name not in remains:
                remains[segment.name] = rewrite(
                    store.folder, catalogue, [segment], lambda part: part.source not in living
                )
        now, names = datetime.now(UTC), tuple(segment.name for segment in holding)
        kept = [segment for name in names for segment in remains[name]]
        return [Forgotten(now, tuple(sorted(living))), Retired(now, names), *kept]

    store.journal.commit(decide)
    return agreed


def _loss(catalogue: Catalogue, sources: Set[str]) -> Loss:
    labels = sum(label.source in sources for label in catalogue.labels)
    boxed = sum(source_id_of(sample) in sources for sample in catalogue.boxes)
    return Loss(labels + boxed, len(catalogue.models) if labels else 0)


class _Finder:
    """Find the sources that a name means. A mistake cannot be undone, so it never guesses."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._ids = catalogue.sources.keys() | catalogue.forgotten.keys()
        self._at: dict[str, set[str]] = defaultdict(set)  # by URL: all that it ever held
        for source, urls in catalogue.names.items():
            for url in urls:
                self._at[_normal(url)].add(source)
        for url, source in catalogue.last_held.items():
            self._at[_normal(url)].add(source)

    def find(self, name: str) -> set[str]:
        name = _normal(name)
        if STREAM.match(name):  # its credentials are not in the store, and must be in no message
            name = without_secrets(name)
        if found := self._at.get(name) or self._by_path(name) or self._by_id(name):
            return found
        ends = {url: found for url, found in self._at.items() if url.endswith(f"/{name}")}
        if not ends:
            raise BadValueError(
                f"no source is called {name!r}: give its path, its folder or the id of a pick"
            )
        if len({frozenset(found) for found in ends.values()}) > 1:
            some = ", ".join(sorted(ends)[:LISTED])
            raise BadValueError(f"{name!r} fits {len(ends):,} files, so give a whole path: {some}")
        return next(iter(ends.values()))

    def _by_path(self, name: str) -> set[str]:
        path = name if STREAM.match(name) else _normal(plain_url(name))
        inside = path.removesuffix("/") + "/", *([f"{path}?"] if STREAM.match(name) else [])
        urls = (url for url in self._at if url == path or url.startswith(inside))
        return {source for url in urls for source in self._at[url]}

    def _by_id(self, name: str) -> set[str]:
        """Take a source's id, a sample's, or the name of an exported still or clip."""
        match = SAMPLE_ID.search(posixpath.basename(name).lower())
        return {match[1] if match else name.lower()} & self._ids


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
