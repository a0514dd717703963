"""Labels that come with the sources: the names of folders, or a column of a table."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from more_itertools import chunked

from framesift.formats.rows import class_name
from framesift.storage.files import plain_url
from framesift.storage.records import Label, Labels
from framesift.storage.store import Store
from framesift.tasks.ingest.discovery import SourceFile

LABELS_PER_COMMIT = 50_000


def label_by_folder(store: Store, sources: Sequence[str], files: list[SourceFile]) -> list[str]:
    """Label each source with its folder's name. Return a note for each that has two."""
    catalogue = store.journal.latest()
    folders = {posixpath.dirname(file.url) for file in files}
    # A file that lies beside the class folders is in no class.
    roots = {
        url for url in map(plain_url, sources) if any(at.startswith(f"{url}/") for at in folders)
    }
    names: dict[str, dict[str, str]] = defaultdict(dict)  # by source, then by class: a URL
    for file in files:
        folder = posixpath.dirname(file.url)
        name = class_name(posixpath.basename(folder))
        if name and folder not in roots and (source := catalogue.source_at(file.url)):
            names[source.id][name] = file.url
    labels = (Label(source, min(urls)) for source, urls in names.items() if len(urls) == 1)
    record_labels(store, posixpath.commonprefix(sorted(folders)), labels)
    return [
        f"{' and '.join(urls.values())} are the same, in different classes: it got no label."
        for urls in names.values()
        if len(urls) > 1
    ]


def record_labels(store: Store, origin: str, labels: Iterable[Label]) -> None:
    """Record those that say something new. They cover samples, which stay in the pool."""
    known = store.journal.latest().labels
    current = {(at.source, at.start, at.end): at.name for at in known if at.sample is None}
    fresh = (at for at in labels if current.get((at.source, at.start, at.end)) != at.name)
    for some in chunked(fresh, LABELS_PER_COMMIT):
        store.journal.commit(lambda _: [Labels(datetime.now(UTC), origin, tuple(some))])  # noqa: B023
