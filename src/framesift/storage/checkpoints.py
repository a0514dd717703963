"""Snapshots on disk, so that opening a store reads one of them and a few commits.

A checkpoint is a manifest that names each table's shards. It shares the unchanged ones with the
checkpoint before it. All of them can be made anew from the journal.
"""

import re
from dataclasses import replace

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from framesift.errors import DamageError
from framesift.storage.commits import verified, with_checksum
from framesift.storage.files import Entry, Folder
from framesift.storage.records import Part
from framesift.storage.shards import REBUILD, SNAPSHOTS, Shard, ShardFile
from framesift.storage.snapshot import Snapshot, Summary

MANIFESTS = f"{SNAPSHOTS}/manifests"  # apart from the shards, which are too many to list quickly
MANIFEST = re.compile(rf"{MANIFESTS}/(\d{{10}})\.json")
SHARD = re.compile(rf"{SNAPSHOTS}/[0-9a-f]{{32}}\.parquet")


class _Manifest(msgspec.Struct):
    commits: int
    summary: Summary
    runs: dict[str, list[list[ShardFile]]]  # by the type of record


def manifest_name(commits: int) -> str:
    return f"{MANIFESTS}/{commits:010d}.json"


def listed_checkpoints(folder: Folder) -> list[int]:
    """Return the commits that each covers, in order."""
    found = (MANIFEST.fullmatch(entry.name) for entry in folder.entries(MANIFESTS))
    return sorted(int(match[1]) for match in found if match)


def read_checkpoint(earlier: Snapshot, commits: int) -> Snapshot:
    """The shards that it shares with an `earlier` snapshot keep what they have decoded."""
    folder, manifest, tables = earlier.folder, _manifest(earlier.folder, commits), {}
    for kind, table in earlier.tables.items():
        known = {shard.file.name: shard for shard in table.shards}
        runs = [
            [known.get(file.name) or Shard(folder, table.layout, file) for file in run]
            for run in manifest.runs.get(kind.__name__, ())
        ]
        tables[kind] = replace(table, runs=runs, recent=())
    return Snapshot(folder, commits, manifest.summary, tables)


def checkpointed(snapshot: Snapshot) -> Snapshot:
    """Write the records since the last checkpoint as shards, which no manifest names yet."""

    def live(parts: pa.Table) -> pa.Table:
        return parts.filter(pc.is_in(parts["segment"], pa.array(snapshot.segments, pa.string())))

    tables = {
        kind: table.checkpointed(live if kind is Part else None)
        for kind, table in snapshot.tables.items()
    }
    return replace(snapshot, tables=tables)


def manifest_of(snapshot: Snapshot) -> bytes:
    runs = {
        kind.__name__: [[shard.file for shard in run] for run in table.runs]
        for kind, table in snapshot.tables.items()
    }
    return with_checksum(_Manifest(snapshot.commits, snapshot.summary, runs))


def verify_checkpoints(folder: Folder) -> None:
    """Read every manifest, and the shards of the newest."""
    for manifest in [_manifest(folder, commits) for commits in listed_checkpoints(folder)][-1:]:
        for table in read_checkpoint(Snapshot.empty(folder, 0), manifest.commits).tables.values():
            for shard in table.shards:
                shard.read()


def outdated_checkpoints(folder: Folder, before: float) -> list[Entry]:
    """Return the manifests and shards that have been out of use since a moment."""
    entries = sorted(folder.entries(SNAPSHOTS), key=lambda entry: entry.name)
    manifests = {int(at[1]): entry for entry in entries if (at := MANIFEST.fullmatch(entry.name))}
    oldest = max((at for at, entry in manifests.items() if entry.modified <= before), default=0)
    kept = [_manifest(folder, commits) for commits in manifests if commits >= oldest]
    used = {file.name for one in kept for runs in one.runs.values() for run in runs for file in run}
    shards = (entry for entry in entries if SHARD.fullmatch(entry.name) and entry.name not in used)
    superseded = [entry for commits, entry in manifests.items() if commits < oldest]
    return superseded + [entry for entry in shards if entry.modified <= before]


def _manifest(folder: Folder, commits: int) -> _Manifest:
    url = folder.url_of(name := manifest_name(commits))
    if (data := folder.read(name)) is None:
        raise DamageError(f"{url} is gone", REBUILD)
    if (manifest := verified(data, _Manifest, url, REBUILD)).commits != commits:
        raise DamageError(f"{url} is another commit's checkpoint", REBUILD)
    return manifest
