"""Give each source its camera, start, crop and rate, from options and stored rules."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from fractions import Fraction
from unicodedata import normalize

from msgspec.structs import asdict, replace

from framesift.errors import SourceError
from framesift.storage.files import plain_url
from framesift.storage.records import MICROSECONDS, Rule, Source
from framesift.tasks.ingest.camera_file import checked, read_cameras
from framesift.tasks.ingest.crops import crop_within
from framesift.tasks.ingest.discovery import SourceFile
from framesift.tasks.ingest.name_times import time_from_name
from framesift.tasks.ingest.setup import Setup

NOTHING = Rule()


class CameraSettings:
    """This call's settings apply to all its sources, and the store's rules only to new ones."""

    def __init__(self, setup: Setup, sources: Sequence[str], files: list[SourceFile]) -> None:
        self._options = checked(
            Rule(
                camera=setup.camera,
                time_from_name=setup.time_from_name,
                crop=setup.crop,
                source_fps=setup.source_fps,
            )
        )
        in_file = read_cameras(setup.cameras) if setup.cameras else []
        self._given = list(in_file)
        if self._options != NOTHING:
            # A folder's settings apply to all below it. A file's apply to its camera or its folder.
            urls = {file.url for file in files}
            self._given += dict.fromkeys(
                replace(self._options, camera=setup.camera or posixpath.dirname(url))
                if url in urls
                else replace(self._options, pattern=url)
                for url in map(plain_url, sources)
            )
        self._in_file = self._all = _Rules(in_file)

    def recall(self, earlier: Sequence[Rule]) -> None:
        self._all = _Rules(self.merged_into(earlier))

    def merged_into(self, earlier: Sequence[Rule]) -> tuple[Rule, ...]:
        """Return a store's rules with this call's settings added."""
        rules = {(rule.pattern, rule.camera): rule for rule in earlier}
        for rule in self._given:
            key = rule.pattern, rule.camera
            rules[key] = _merged([rules.pop(key, NOTHING), rule])
        return tuple(rules.values())

    def applied(self, source: Source, url: str, is_new: bool) -> Source:
        given = self._in_file.of(url, self._options, source.camera)
        rule = _merged([self._all.of(url, given, source.camera), given]) if is_new else given
        if rule == NOTHING:
            return source
        source = replace(source, camera=rule.camera or source.camera)
        if rule.time_from_name:
            started = time_from_name(rule.time_from_name, url, source.modified)
            if given.time_from_name and not started:
                raise SourceError(
                    f"its name does not fit {rule.time_from_name}: mend the pattern or the name"
                )
            source = replace(source, started=started or source.started)
        if rule.crop and source.kind != "features":
            source = replace(source, crop=crop_within(rule.crop, source.size))
        if rule.source_fps and source.own_fps:
            fps = Fraction(rule.source_fps).limit_denominator(10_000)
            source = replace(source, source_fps=None if str(fps) == source.own_fps else str(fps))
        return with_raw_duration(source)


def with_raw_duration(source: Source) -> Source:
    """A raw stream lasts as long as its frames take at the rate in force."""
    if not (fps := source.source_fps or source.own_fps):
        return source
    return replace(source, duration=int((source.packets + 1) / Fraction(fps) * MICROSECONDS))


class _Rules:
    """A pattern fits a path if it is, or matches as a glob, whole parts of it. Later rules win."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._parts = [_enclosed(rule.pattern or "") for rule in rules]
        self._by_name: dict[str, list[int]] = defaultdict(list)  # a pattern's last part
        self._by_camera: dict[str | None, list[int]] = defaultdict(list)
        self._globs = []
        for number, (rule, part) in enumerate(zip(rules, self._parts, strict=True)):
            self._by_camera[rule.camera].append(number)
            if rule.pattern:
                self._by_name[part.split("/")[-2]].append(number)
                if re.search(r"[*?]", part):
                    self._globs.append(number)

    def of(self, url: str, above: Rule, camera: str | None) -> Rule:
        """Return a file's settings, with those `above` overriding. `camera` is its present one."""
        if not self._rules:
            return above
        path = _enclosed(url)
        named = (number for name in path.split("/") for number in self._by_name.get(name, ()))
        fitting = {number for number in named if self._parts[number] in path}
        fitting.update(n for n in self._globs if fnmatchcase(path, f"*{self._parts[n]}*"))
        rules = [self._rules[number] for number in sorted(fitting)]
        camera = _merged([Rule(camera=camera), *rules, above]).camera
        own = (camera, posixpath.dirname(url))
        fitting.update(number for name in own if name for number in self._by_camera.get(name, ()))
        rules = [self._rules[number] for number in sorted(fitting)]
        rules = [rule for rule in rules if rule.camera in (None, *own)]
        return replace(_merged([*rules, above]), camera=camera)


def _enclosed(path: str) -> str:
    """A file typed on Windows has backslashes, and a name from macOS has its accents apart."""
    parts = path.replace("\\", "/").removeprefix("./").strip("/")
    return normalize("NFC", f"/{parts}/").casefold()


def _merged(rules: Iterable[Rule]) -> Rule:
    return Rule(**{key: v for rule in rules for key, v in asdict(rule).items() if v is not None})
