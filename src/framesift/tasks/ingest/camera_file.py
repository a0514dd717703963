"""Read the TOML file of settings per camera."""

import re
import tomllib
from typing import Any

import msgspec

from framesift.errors import BadValueError
from framesift.formats.delimited import encoding_of
from framesift.storage.files import filesystem, plain_url, reaching
from framesift.storage.records import Rule
from framesift.tasks.ingest.crops import parse_crop
from framesift.tasks.ingest.name_times import name_pattern

LARGEST_FILE = 2**22
SLOWEST_SOURCE, FASTEST_SOURCE = 0.001, 1000
WRAPPERS = ("camera", "cameras")  # [cameras.north] means [north]


class _Camera(msgspec.Struct):
    source: str | list[str] | None = None
    time_from_name: str | None = None
    crop: str | list[float | str] | None = None
    source_fps: float | None = None


def read_cameras(file: str) -> list[Rule]:
    url = plain_url(file)
    with reaching(url):
        if not filesystem(url).isfile(url):
            raise BadValueError(f"there is no file of cameras {url}: check the path")
        if filesystem(url).size(url) > LARGEST_FILE:
            raise BadValueError(
                f"{url} is larger than {LARGEST_FILE >> 20} MiB: is it the TOML file?"
            )
        data = filesystem(url).cat_file(url)
    try:
        tables = tomllib.loads(data.decode(encoding_of(data, url)))
    except tomllib.TOMLDecodeError as error:
        raise BadValueError(f"{url} is not valid TOML: {error}") from error
    for name, inner in list(tables.items()):
        is_nest = isinstance(inner, dict) and all(isinstance(at, dict) for at in inner.values())
        if name.lower() in WRAPPERS and is_nest:
            tables |= tables.pop(name)
    rules = []
    for name, table in tables.items():
        try:
            rules += _rules(name, table)
        except (msgspec.ValidationError, BadValueError) as error:
            raise BadValueError(f"[{name}] in {url}: {error}") from error
    return rules


def checked(rule: Rule) -> Rule:
    if rule.camera is not None and not rule.camera.strip():
        raise BadValueError("a camera's name is empty")
    if rule.crop is not None:
        parse_crop(rule.crop)
    if rule.time_from_name is not None:
        name_pattern(rule.time_from_name)
    if rule.source_fps is not None and not SLOWEST_SOURCE <= rule.source_fps <= FASTEST_SOURCE:
        raise BadValueError(
            f"source-fps must be between {SLOWEST_SOURCE} and {FASTEST_SOURCE}, "
            f"not {rule.source_fps:g}"
        )
    return rule


def _rules(name: str, table: Any) -> list[Rule]:
    if not isinstance(table, dict):
        raise BadValueError("settings go below a camera's name in brackets, such as [north]")
    fields = {re.sub("[- ]", "_", key.lower()): value for key, value in table.items()}
    if unknown := fields.keys() - set(_Camera.__struct_fields__):
        known = ", ".join(_Camera.__struct_fields__).replace("_", "-")
        raise BadValueError(f"there is no setting {min(unknown)!r}: use {known}")
    if len(fields) < len(table):
        raise BadValueError("a setting is given twice")
    camera = msgspec.convert(fields, _Camera, strict=False)
    crop = ",".join(map(str, camera.crop)) if isinstance(camera.crop, list) else camera.crop
    patterns = camera.source if isinstance(camera.source, list) else [camera.source or name]
    rule = Rule(
        camera=name, time_from_name=camera.time_from_name, crop=crop, source_fps=camera.source_fps
    )
    return [checked(msgspec.structs.replace(rule, pattern=at)) for at in patterns or [name]]
