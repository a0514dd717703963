"""Open the store at a URL, whatever its format."""

import os

from framesift.storage.files import Folder
from framesift.storage.header import first_commit
from framesift.storage.journal import Journal


def open_journal(url: str | os.PathLike[str], *, create: bool = False) -> Journal:
    """Return its journal, of which no commit has been read yet."""
    folder = Folder(url)
    if (first := first_commit(folder, create=create)) is not None:
        return Journal(folder, first)
    from framesift.storage.migration import MigratingJournal

    return MigratingJournal(folder)
