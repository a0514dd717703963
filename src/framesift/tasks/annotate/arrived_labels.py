"""Import each label file of an inbox once. A second time would undo corrections made since."""

import hashlib
import time
from dataclasses import dataclass, replace

from framesift.errors import BadValueError, StorageError, reason_of
from framesift.storage.notes import read_note, write_note
from framesift.storage.store import open_store
from framesift.tasks.annotate.importing import Labelled, import_labels
from framesift.tasks.ingest.discovery import SourceFile, reading
from framesift.tasks.maintain.status import Failure

FILES, TRAINED = "label-files", "trained"  # notes
PATIENCE_SECONDS = 7 * 86_400  # for the video of a label that came first


@dataclass(frozen=True)
class _Seen:
    stamp: str
    digest: str | None = None  # None: it holds no labels, like a recorder's own JSON or XML
    pieces: int = 0  # in the store at the time
    waits_until: float = 0  # if some rows matched nothing


def import_arrived(
    files: list[SourceFile], store: str
) -> tuple[dict[str, Labelled], list[Failure]]:
    """Import what is new, oldest first. Return the results by URL, and the files refused."""
    noted = read_note(store, FILES, dict[str, _Seen])
    listed, now = {file.url for file in files}, time.time()
    seen = {url: entry for url, entry in noted.items() if entry.digest or url in listed}
    pieces = len(open_store(store).journal.latest().pieces)
    imported, refused = {}, []
    for file in sorted(files, key=lambda file: file.modified) if pieces else []:
        last = seen.get(file.url, _Seen(""))
        if last.stamp == file.stamp and (last.pieces == pieces or last.waits_until < now):
            continue
        try:
            with reading(file) as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
            same = next((entry for entry in seen.values() if entry.digest == digest), None)
            if same and same.waits_until < now:  # touched, renamed or sent again
                seen[file.url] = replace(same, stamp=file.stamp)
                continue
            result = imported[file.url] = import_labels(file.url, store, overwrite=not same)
        except (BadValueError, StorageError, OSError) as error:
            refused.append(Failure(file.url, reason_of(error)))
            if isinstance(error, BadValueError):  # the others may pass
                seen[file.url] = _Seen(file.stamp)
        else:
            until = same.waits_until if same else now + PATIENCE_SECONDS
            seen[file.url] = _Seen(file.stamp, digest, pieces, until if result.unmatched else 0)
            write_note(store, FILES, noted := dict(seen))
    if seen != noted:
        write_note(store, FILES, seen)
    return imported, refused


def untrained_labels(store: str) -> str | None:
    """Return a mark of the store's labels, unless `note_trained` was last given the same."""
    catalogue = open_store(store).journal.latest()
    if not (catalogue.labels and catalogue.embedder):
        return None
    mark = f"{len(catalogue.labels)} labels, {catalogue.embedder.weights}"
    return None if mark == read_note(store, TRAINED, str) else mark


def note_trained(store: str, mark: str) -> None:
    write_note(store, TRAINED, mark)
