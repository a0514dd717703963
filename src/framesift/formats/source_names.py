"""Match a file name to sources, allowing for how people shorten it and tools rename it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from posixpath import splitext
from unicodedata import normalize

Parts = tuple[str, ...]
UPLOADED = re.compile(r"[0-9a-f]{8}(?:-|__)(.+)")  # by Label Studio
EXPORTED = re.compile(r"(.+)_(\w+)\.rf\.\w+(?:\.\w+)?")  # by Roboflow
TOOLS_FOLDERS = {"", "images", "labels", "data", "default", "train", "val", "valid", "test"}


class SourceNames:
    def __init__(self, names: Mapping[str, Iterable[str]], folders: Iterable[str] = ()) -> None:
        """Take the paths and URLs that each source has had, and the folders of all others."""
        # By name, and by folder and name, since each of many folders may have a 0001.jpg.
        self._paths: dict[str, list[tuple[Parts, str]]] = defaultdict(list)
        self._folders = {"".join(_parts(folder)[-1:]).casefold() for folder in folders}
        for source, urls in names.items():
            for path in map(_parts, urls):
                folder = "".join(path[-2:-1]).casefold()
                self._folders.add(folder)
                entry = path, source
                for name in {_key(path[-1]), _key(splitext(path[-1])[0])}:
                    self._paths[name].append(entry)
                    self._paths[f"{folder}/{name}"].append(entry)

    def fits(self, name: str, is_from_tool: bool) -> list[str]:
        if not (path := _parts(name)):
            return []
        for wanted in self._originals(path) if is_from_tool else [path]:
            if found := self._ending_in(wanted, is_from_tool):
                return sorted(found)
        return []

    def _originals(self, path: Parts) -> Iterator[Parts]:
        """Yield the paths that a tool may have moved or renamed to this one, longest first."""
        yield from (path[start:] for start in range(len(path) - 1))
        folder = "".join(path[-2:-1]).casefold()
        if folder in TOOLS_FOLDERS or folder not in self._folders:  # north/1.jpg ≠ south/1.jpg
            yield path[-1:]
        yield from ((name,) for name in _before_renaming(path[-1]))

    def _ending_in(self, wanted: Parts, is_from_tool: bool) -> set[str]:
        """Match as written, then in any case, then with no extension, then as a tool spells it."""
        *folders, name = (part.casefold() for part in wanted)
        ranks: dict[int, set[str]] = defaultdict(set)
        for path, source in self._paths.get("/".join([*folders[-1:], _key(name)]), ()):
            *its_folders, its_name = (part.casefold() for part in path[-len(wanted) :])
            if its_folders == folders:
                ways = [path[-len(wanted) :] == wanted, name == its_name]
                ways += [name == splitext(its_name)[0], is_from_tool]
                if any(ways):
                    ranks[ways.index(True)].add(source)
        return ranks[min(ranks)] if ranks else set()


def file_names(name: str) -> list[str]:
    """Return the names that a source's file may have if it fits, with or without extension."""
    return [found for last in _parts(name)[-1:] for found in (last, *_before_renaming(last))]


def _before_renaming(name: str) -> Iterator[str]:
    if match := EXPORTED.fullmatch(name):
        yield f"{match[1]}.{match[2]}"
    if match := UPLOADED.fullmatch(name):
        yield match[1]


def _parts(name: str) -> Parts:
    parts = normalize("NFC", name).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def _key(name: str) -> str:
    """Drop the characters that an upload drops or replaces."""
    return re.sub(r"[^\w.-]", "", name.casefold().replace(" ", "_"))
