"""Finding and deleting the files that a store no longer needs, or must no longer have."""

import re
from collections import defaultdict
from collections.abc import Container
from datetime import UTC, datetime

from framesift.storage.commits import JOURNAL
from framesift.storage.files import DRAFT, Entry, Folder
from framesift.storage.journal import Journal
from framesift.storage.records import SOURCE_ID_LENGTH, Record, Retired
from framesift.storage.shards import SNAPSHOTS
from framesift.storage.snapshot import Group, Snapshot

GROUPS = ("segments", "objects", "models")  # a commit names each thing in these
NAMED_BY_SOURCE = ("stills", "clips")
REPORTS, CHECKPOINTS = "reports", "checkpoints"
FEDERATED = f"{REPORTS}/federated-"  # these hold the clients' weights
# A store may share its folder, and its user may have a models/ or checkpoints/ of their own.
OURS = re.compile(r"\w+/\.?[0-9a-f]{32}\.(zarr/|safetensors)")
UNFINISHED = re.compile(rf"\.[0-9a-f]{{32}}\{DRAFT}$|/\.[0-9a-f]{{32}}\.tmp$")
SOURCE_ID = re.compile(rf"(?<![0-9a-f])[0-9a-f]{{{SOURCE_ID_LENGTH}}}(?![0-9a-f])")


def own_entries(folder: Folder, parent: str) -> list[Entry]:
    """Return the files of the groups and weights in a folder that framesift named."""
    return [entry for entry in folder.entries(parent) if OURS.match(entry.name)]


def unused_groups(journal: Journal) -> dict[str, list[Entry]]:
    """Return the files of each group that is retired, or that no commit names so far."""
    groups = defaultdict(list)
    for parent in GROUPS:
        for entry in own_entries(journal.folder, parent):
            groups["/".join(entry.name.split("/")[:2])].append(entry)
    used = _in_use(journal.latest())
    return {name: entries for name, entries in groups.items() if name not in used}


def clear_groups(journal: Journal, before: float) -> list[Entry]:
    """Delete the groups that have been out of use since a moment, and return their files."""
    unused = unused_groups(journal)
    retired = {at.name: at.retired for at in journal.snapshot[Group].find(unused) if at.retired}
    expired = [name for name in unused if name in retired and retired[name].timestamp() <= before]
    orphans = [
        name
        for name, entries in unused.items()
        if name not in retired and all(entry.modified <= before for entry in entries)
    ]

    def delete(names: list[str]) -> list[Entry]:
        entries = [entry for name in names for entry in unused[name]]
        journal.folder.remove_all(entry.name for entry in entries)
        for name in names if journal.folder.is_local else ():
            journal.folder.remove(name)  # its empty folders
        return entries

    def retire(snapshot: Snapshot) -> list[Record]:
        used = _in_use(snapshot)
        orphans[:] = [name for name in orphans if name not in used]
        return [Retired(datetime.now(UTC), tuple(orphans))] if orphans else []

    deleted = delete(expired)  # first, since a full disk takes no commit
    # A writer that was slow and not dead is then refused, and cannot commit what is gone.
    journal.commit(retire)
    return deleted + delete(orphans)


def drafts(folder: Folder, before: float) -> list[Entry]:
    """Return the files that a killed process left half-written. On S3 there are none."""
    parents = (
        (JOURNAL, SNAPSHOTS, REPORTS, CHECKPOINTS, *NAMED_BY_SOURCE) if folder.is_local else ()
    )
    entries = (entry for parent in parents for entry in folder.entries(parent))
    return [e for e in entries if UNFINISHED.search(e.name) and e.modified <= before]


def named_after(folder: Folder, sources: Container[str]) -> list[Entry]:
    """Return the stills and clips of some sources."""
    entries = (entry for parent in NAMED_BY_SOURCE for entry in folder.entries(parent))
    return [entry for entry in entries if _mentions(entry.name, sources)]


def reports_showing(folder: Folder, sources: Container[str]) -> list[Entry]:
    """A report gives the id of each sample that it shows."""
    return [
        entry
        for entry in folder.entries(REPORTS)
        if _mentions((folder.read(entry.name) or b"").decode(errors="replace"), sources)
    ]


def loose_weights(folder: Folder) -> list[Entry]:
    """Return the weights that no record names, of which nothing says what they were trained on."""
    federated = [entry for entry in folder.entries(REPORTS) if entry.name.startswith(FEDERATED)]
    return federated + own_entries(folder, CHECKPOINTS)


def _in_use(snapshot: Snapshot) -> set[str]:
    models = snapshot.summary.models.values()
    objects = (segment.name for segment in snapshot.object_segments)
    return {*snapshot.segments, *objects, *(name for model in models for name in model.files)}


def _mentions(text: str, sources: Container[str]) -> bool:
    return any(found in sources for found in SOURCE_ID.findall(text))
