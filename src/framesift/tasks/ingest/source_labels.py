"""Labels that come with the sources: the names of folders, or a column of a table.

Each is compared only with what its own origin said before. So ingesting the same files again adds
nothing, and cannot undo a correction that a person has made since. A class that was renamed
goes by its new name. Where no target is named, they go to the one that has their classes.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from more_itertools import chunked

from framesift.formats.rows import class_name
from framesift.storage.files import plain_url
from framesift.storage.journal import Journal
from framesift.storage.records import Import, Naming, Origin, Record
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.recording import Subject, history, import_records, latest_values
from framesift.tasks.ingest.discovery import SourceFile

LABELS_PER_IMPORT = 250_000


def label_by_folder(
    journal: Journal, sources: Sequence[str], files: list[SourceFile], target: str | None
) -> list[str]:
    """Label each source with its folder's name. Return a note for each that has two."""
    folders = {posixpath.dirname(file.url) for file in files}
    # A file that lies beside the class folders is in no class.
    roots = {
        url for url in map(plain_url, sources) if any(at.startswith(f"{url}/") for at in folders)
    }
    names: dict[str, dict[str, str]] = defaultdict(dict)  # by source, then by class: a URL
    for url, source in journal.latest().sources_at(file.url for file in files).items():
        folder = posixpath.dirname(url)
        if (name := class_name(posixpath.basename(folder))) and folder not in roots:
            names[source.id][name] = url
    labels = ((Subject(source), min(urls)) for source, urls in names.items() if len(urls) == 1)
    _record(journal, target, labels, posixpath.commonprefix(sorted(folders)), "folder")
    return [
        f"{' and '.join(sorted(urls.values()))} are one file in different classes: it got no label."
        for urls in names.values()
        if len(urls) > 1
    ]


def label_by_column(
    journal: Journal,
    source: str,
    url: str,
    labels: Iterable[tuple[Subject, str]],
    target: str | None,
) -> None:
    (naming,) = journal.latest()[Naming].find([source])
    _record(journal, target, labels, url, "person", naming.urls)


def _record(
    journal: Journal,
    named: str | None,
    labels: Iterable[tuple[Subject, str]],
    file: str,
    origin: Origin,
    own_files: Collection[str] | None = None,
) -> None:
    def decide(values: dict[Subject, str], snapshot: Snapshot) -> list[Record]:
        default = snapshot.default_target(boxes=False)
        knowing = snapshot.targets_knowing(set(values.values())) or [default]
        target = named or (default if default in knowing else knowing[0])
        earlier = history(snapshot, target, values, origin)
        if own_files is not None:
            imports = snapshot[Import].find({annotation.imported for _, annotation in earlier})
            own = {one.number for one in imports if one.file in own_files}
            earlier = [(subject, at) for subject, at in earlier if at.imported in own]
        old = latest_values(snapshot.target(target), earlier)
        renamed = dict(snapshot.target(target).renamed)
        present = ((subject, renamed.get(name, name)) for subject, name in values.items())
        new = {subject: name for subject, name in present if old.get(subject) != name}
        return import_records(snapshot, target, new, file, origin=origin)

    for some in chunked(labels, LABELS_PER_IMPORT):
        journal.commit(partial(decide, dict(some)))
