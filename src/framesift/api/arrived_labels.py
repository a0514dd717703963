"""Import each label file of an inbox once. A second time would undo corrections made since."""

import hashlib
import time
from dataclasses import dataclass, replace

from framesift.api.options import target_name
from framesift.api.store import Store
from framesift.errors import BadValueError, Failure, StorageError, reason_of
from framesift.storage.notes import read_note, write_note
from framesift.tasks.annotate.importing import Labelled, import_labels
from framesift.tasks.annotate.label_files import read_rows
from framesift.tasks.ingest.discovery import SourceFile, reading

FILES, TRAINED = "label-files", "trained-targets"  # notes
PATIENCE_SECONDS = 7 * 86_400  # for the video of a label that came first


@dataclass(frozen=True)
class _Seen:
    stamp: str
    digest: str | None = None  # None: it holds no labels, like a recorder's own JSON or XML
    rows: int = 0  # in the store at the time
    waits_until: float = 0  # if some rows matched nothing


def import_arrived(
    files: list[SourceFile], store: Store, target: str | None = None
) -> tuple[dict[str, Labelled], list[Failure]]:
    """Import what is new, oldest first. Return the results by URL, and the files refused."""
    noted = read_note(store.folder, FILES, dict[str, _Seen])
    listed, now = {file.url for file in files}, time.time()
    seen = {url: entry for url, entry in noted.items() if entry.digest or url in listed}
    rows = sum(store.refresh().snapshot.segments.values())
    imported, refused = {}, []
    for file in sorted(files, key=lambda file: file.modified) if rows else []:
        last = seen.get(file.url, _Seen(""))
        if last.stamp == file.stamp and (last.rows == rows or last.waits_until < now):
            continue
        try:
            with reading(file) as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
            same = next((entry for entry in seen.values() if entry.digest == digest), None)
            if same and same.waits_until < now:  # touched, renamed or sent again
                seen[file.url] = replace(same, stamp=file.stamp)
                continue
            found = read_rows(file.url)
            result = import_labels(
                store.journal, found, file.url, target=target_name(target), only_new=bool(same)
            )
            imported[file.url] = result
        except (BadValueError, StorageError, OSError) as error:
            refused.append(Failure(file.url, reason_of(error)))
            if isinstance(error, BadValueError):  # the others may pass
                seen[file.url] = _Seen(file.stamp)
        else:
            until = same.waits_until if same else now + PATIENCE_SECONDS
            seen[file.url] = _Seen(file.stamp, digest, rows, until if result.unmatched else 0)
            write_note(store.folder, FILES, noted := dict(seen))
    if seen != noted:
        write_note(store.folder, FILES, seen)
    return imported, refused


def untrained_labels(store: Store, target: str | None = None) -> tuple[str, str] | None:
    """Return the target's name and a mark of its labels, unless they were trained on."""
    snapshot = store.refresh().snapshot
    own = snapshot.target(store.learned_target(target))
    if not (own.annotations and snapshot.embedder):
        return None
    forgotten = len(snapshot.forgotten)  # forgetting a source can take the model along
    mark = f"revision {own.revision}, {snapshot.embedder.weights}, {forgotten} forgotten"
    noted, model = read_note(store.folder, TRAINED, dict[str, str]), snapshot.model(own.name)
    if own.name not in noted and model and model.revision == own.revision:
        return None  # trained before `serve` took over, and perhaps fine-tuned
    return None if mark == noted.get(own.name) else (own.name, mark)


def note_trained(store: Store, target: str, mark: str) -> None:
    noted = read_note(store.folder, TRAINED, dict[str, str])
    write_note(store.folder, TRAINED, noted | {target: mark})
