"""A folder that holds one store's data set, and that a later export brings up to date."""

import posixpath
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from framesift.errors import BadValueError
from framesift.formats.json_text import from_json
from framesift.formats.stills import Documents
from framesift.storage.files import Folder
from framesift.tasks.annotate.bundles import sizes_under

INVENTORY = ".framesift-export.json"  # each file that was written, with its digest
KIND, OWNER = "", "/"  # no file's names: what kind of data set it is, and of which store and target
UNKNOWN = ""  # the digest of a still that was about to be written
# Ultralytics leaves these when it trains. They describe the last export, and go with it.
CACHES = {f"labels/{split}.cache" for split in ("train", "val", "test")}


class ExportFolder:
    def __init__(
        self,
        folder: Folder,
        kind: str,
        owner: str,
        stills: Collection[str],
        digests_of: Callable[[list[str]], Mapping[str, str]],
    ) -> None:
        """Claim the folder for these stills, unless it holds what someone else made or changed.

        `digests_of` gives what this store would write under some names. That vouches for the
        stills of an export that was interrupted, or that an earlier framesift made.
        """
        noted = (folder.read(INVENTORY) or b"{}").decode(errors="replace")
        ours = from_json(noted, folder.url_of(INVENTORY), dict[str, str])
        self._folder, self._about = folder, {KIND: kind, OWNER: owner}
        self.earlier = set(sizes_under(folder.url))
        if self.earlier and ours.get(KIND, kind) != kind:
            raise BadValueError(f"{folder.url} holds a {ours[KIND]}: name another folder")
        if self.earlier and ours.get(OWNER, owner) != owner:
            raise BadValueError(
                f"{folder.url} holds the export of another store or target: name another folder"
            )
        ours |= digests_of([name for name in self.earlier if ours.get(name) == UNKNOWN])
        for name in sorted(self.earlier - CACHES):
            if ours.get(name) != digest(folder.read(name) or b""):
                raise BadValueError(
                    f"{folder.url_of(name)} is not as an export of this store left it, and could "
                    "mix with the data set or be lost: move it away, or name an empty folder"
                )
        self._digests = {name: ours[name] for name in self.earlier - CACHES}
        self._note(dict.fromkeys(stills, UNKNOWN) | self._digests)

    def write_still(self, name: str, data: bytes) -> None:
        if self._digests.get(name) != digest(data):
            self._folder.write(name, data)
            self._digests[name] = digest(data)

    def finish(self, stills: Collection[str], documents: Documents) -> None:
        """Remove all else, or a frame whose label was corrected would be in two classes."""
        stale = self.earlier.difference(stills)
        self._folder.remove_all(stale)
        if self._folder.is_local:  # ImageFolder fails on a class with no image
            for parent in set(map(posixpath.dirname, stale)) - {""}:
                with suppress(OSError):  # it is not empty
                    Path(self._folder.url_of(parent)).rmdir()
        kept = {name: self._digests[name] for name in stills}
        self._note(kept | {name: digest(data) for name, data in documents.items()})
        for name, data in documents.items():
            self._folder.write(name, data)

    def _note(self, digests: dict[str, str]) -> None:
        self._folder.write(INVENTORY, msgspec.json.encode(digests | self._about))


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()
