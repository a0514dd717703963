"""Find the sources that a name given to `forget` means. A mistake is costly, so never guess."""

import posixpath
import re
import unicodedata
from collections import defaultdict

from framesift.errors import BadValueError
from framesift.media.secrets import without_secrets
from framesift.storage.files import plain_url
from framesift.storage.records import Alias, Source
from framesift.storage.samples import SAMPLE_ID
from framesift.storage.snapshot import Snapshot

LISTED = 3
STREAM = re.compile(r"(?!s3:|file:)\w+://", re.IGNORECASE)


class Finder:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._ids = snapshot, set[str]()
        self._at: dict[str, set[str]] = defaultdict(set)  # by URL: all that it ever held
        for alias in snapshot[Alias].find():
            self._at[_normal(alias.url)].add(alias.source)
            self._ids.add(alias.source)

    def find(self, name: str) -> tuple[set[str], bool]:
        """Return the sources, and whether the name is that of just one whole source."""
        name = _normal(name)
        if is_stream := STREAM.match(name):  # its credentials must be in no message
            name = without_secrets(name)
        path = name if is_stream else _normal(plain_url(name))
        inside = path.removesuffix("/") + "/", *([f"{path}?"] if is_stream else [])
        below = {at for url, some in self._at.items() if url.startswith(inside) for at in some}
        if found := self._at.get(name) or self._at.get(path, set()) | below:
            return found, len(found) == 1 and not below
        pick = SAMPLE_ID.search(posixpath.basename(name).lower())
        if found := {pick[1] if pick else name.lower()} & self._ids:
            return found, not pick or self._snapshot[Source].find(found)[0].kind == "image"
        ends = {url: found for url, found in self._at.items() if url.endswith(f"/{name}")}
        if not ends:
            raise BadValueError(
                f"no source is called {name!r}: give its path, its folder or the id of a pick"
            )
        if len({frozenset(found) for found in ends.values()}) > 1:
            some = ", ".join(sorted(ends)[:LISTED])
            raise BadValueError(f"{name!r} fits {len(ends):,} files, so give a whole path: {some}")
        return (found := next(iter(ends.values()))), len(found) == 1


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
