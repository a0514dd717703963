"""A folder that holds one data set, and that a later export brings up to date."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from framesift.errors import BadValueError
from framesift.formats.json_text import from_json
from framesift.formats.stills import Documents
from framesift.storage.files import Folder
from framesift.tasks.annotate.label_files import sizes_under

INVENTORY = ".framesift-export.json"  # each file that was written, with a document's digest
KIND = ""  # where the inventory says what kind of data set it is


class ExportFolder:
    def __init__(self, folder: Folder, kind: str, stills: Collection[str]) -> None:
        """Claim the folder for these stills, unless it holds what someone else made or changed."""
        noted = (folder.read(INVENTORY) or b"{}").decode(errors="replace")
        ours = from_json(noted, folder.url_of(INVENTORY), dict[str, str])
        self._folder, self._kind, self.earlier = folder, kind, set(sizes_under(folder.url))
        if self.earlier and ours.get(KIND, kind) != kind:
            raise BadValueError(f"{folder.url} holds a {ours[KIND]}: name another folder")
        for name in sorted(self.earlier):
            if name not in ours or (ours[name] and ours[name] != _digest(folder.read(name) or b"")):
                raise BadValueError(
                    f"{folder.url_of(name)} is not as export --labelled left it, and could mix "
                    "with the data set or be lost: move it away, or name an empty folder"
                )
        self._note(ours | dict.fromkeys(stills, ""))

    def finish(self, stills: Collection[str], documents: Documents) -> None:
        """Remove all else, or a frame whose label was corrected would be in two classes."""
        stale = self.earlier.difference(stills)
        self._folder.remove_all(stale)
        if self._folder.is_local:  # ImageFolder fails on a class with no image
            for parent in set(map(posixpath.dirname, stale)) - {""}:
                with suppress(OSError):  # it is not empty
                    Path(self._folder.url_of(parent)).rmdir()
        self._note(dict.fromkeys(stills, "") | {n: _digest(data) for n, data in documents.items()})
        for name, data in documents.items():
            self._folder.write(name, data)

    def _note(self, digests: dict[str, str]) -> None:
        self._folder.write(INVENTORY, msgspec.json.encode(digests | {KIND: self._kind}))


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()
