"""Read a journal of format 1, and say the same in the records of format 2."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from unicodedata import normalize

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from framesift.storage import records as new
from framesift.storage.commits import RESTORE, commit_name, decoded, journal_length, missing_commit
from framesift.storage.files import Folder
from framesift.storage.records import BOXES, CLASSES, MILLISECOND, Crop, Stretch, source_id_of

INDEX_RUN = re.compile(r"index/(\d+)-(\d+)\.json")  # holds the records of that range of commits
FORMAT_2 = b'{"crc32c"'  # how its commits start


class _Record(Struct, frozen=True, tag=str.lower, gc=False):
    pass


class Label(Struct, frozen=True, gc=False):
    source: str
    name: str
    sample: str | None = None
    start: int = 0
    end: int | None = None


class Box(Struct, frozen=True, gc=False):
    name: str
    area: Crop


class Boxes(Struct, frozen=True, gc=False):
    sample: str
    boxes: tuple[Box, ...]


class Labels(_Record, frozen=True):
    created: datetime
    file: str
    labels: tuple[Label, ...]
    boxes: tuple[Boxes, ...] = ()


class Selection(_Record, frozen=True):
    id: str
    created: datetime
    strategy: str
    mode: str
    seed: int
    samples: tuple[str, ...]
    scores: tuple[float, ...]
    reasons: tuple[str, ...]
    packet: int | None = None
    held: tuple[Stretch, ...] = ()
    occasions: tuple[str, ...] = ()


class Release(_Record, frozen=True):
    selection: str
    samples: tuple[str, ...]


class Model(_Record, frozen=True):
    name: str
    created: datetime
    classes: tuple[str, ...]
    samples: int
    method: str = "logistic"
    network: str | None = None


class Retired(_Record, frozen=True):
    created: datetime
    segments: tuple[str, ...]


class Forgotten(_Record, frozen=True):
    created: datetime
    sources: tuple[str, ...]


Unchanged = new.Embedder | new.Source | new.Location | new.Segment | new.Cameras
Record = Unchanged | Labels | Selection | Release | Model | Retired | Forgotten


class _Commit(Struct):
    records: list[Record]


def read_index(folder: Folder) -> tuple[list[Record], int]:
    """Return the records that the index holds, and the number of the commit after them."""
    found = (INDEX_RUN.fullmatch(entry.name) for entry in folder.entries("index"))
    runs = {int(run[1]): (int(run[2]), run[0]) for run in sorted(filter(None, found), key=_stop)}
    records, stop = list[Record](), 0
    while (run := runs.pop(stop, None)) and (data := folder.read(run[1])) is not None:
        records += decoded(data, list[Record], folder.url_of(run[1]), "delete it")
        stop = run[0]
    return records, stop


def _stop(run: re.Match[str]) -> int:
    return int(run[2])


def read_commits(folder: Folder, number: int) -> Iterator[list[Record] | None]:
    """Yield the records of each commit from one on. End with None at a commit of format 2."""
    expected = journal_length(folder)
    while (data := folder.read(commit_name(number))) is not None:
        if data.startswith(FORMAT_2):
            yield None
            return
        yield decoded(data, _Commit, folder.url_of(commit_name(number)), RESTORE).records
        number += 1
    if number < expected:
        raise missing_commit(folder, number)


def converted(records: Sequence[Record]) -> list[new.Record]:
    tombstones = {at: r.created for r in records if isinstance(r, Forgotten) for at in r.sources}
    retired = {name for r in records if isinstance(r, Retired) for name in r.segments}
    # What stays the same however many commits follow, and differs from store to store.
    first = next((r for r in records if isinstance(r, new.Location | Labels)), None)
    result: list[new.Record] = [new.Identity(sha256(msgspec.json.encode(first)).hexdigest()[:32])]
    for record in records:
        match record:
            case new.Source():
                result.append(replace(record, forgotten=tombstones.get(record.id)))
            case new.Segment() if record.name not in retired:
                result.append(record)
            case new.Location() | new.Cameras():
                result.append(record)
            case Retired():
                result.append(new.Retired(record.created, record.segments))
    imports = [
        replace(
            record,
            labels=tuple(at for at in record.labels if at.source not in tombstones),
            boxes=tuple(at for at in record.boxes if source_id_of(at.sample) not in tombstones),
        )
        for record in records
        if isinstance(record, Labels)
    ]
    rounds = _rounds(records, set(tombstones))
    return [*result, *_annotations(imports, _urls(records)), *rounds, *_models(records, imports)]


def _urls(records: Sequence[Record]) -> dict[str, list[str]]:
    ids, urls = {r.digest: r.id for r in records if isinstance(r, new.Source)}, defaultdict(list)
    for record in records:
        if isinstance(record, new.Location) and record.digest:
            urls[ids[record.digest]].append(record.url)
    return urls


def _annotations(imports: list[Labels], urls: dict[str, list[str]]) -> Iterator[new.Record]:
    """Classes get the numbers that format 1 gave them in its exports: by the alphabet."""
    newest = {at.sample: at.boxes for one in imports for at in one.boxes}
    in_use = sorted({box.name for boxes in newest.values() for box in boxes})
    drawn = sorted({box.name for one in imports for at in one.boxes for box in at.boxes})
    names = {
        CLASSES: sorted({label.name for one in imports for label in one.labels}),
        BOXES: list(dict.fromkeys(in_use + drawn)),
    }
    codes = {target: {name: n for n, name in enumerate(own)} for target, own in names.items()}
    totals, by_people = dict.fromkeys(names, 0), set()
    for number, one in enumerate(imports, 1):
        for label in one.labels:
            annotation = new.Annotation(label.source, CLASSES, number, "person", label.start)
            annotation = replace(annotation, end=label.end, code=codes[CLASSES][label.name])
            if label.sample:
                annotation = _of_sample(annotation, label.sample)
            elif (label.start, label.end) == (0, None):
                # A folder's name that had replaced a person's label must still outrank it.
                if label.source not in by_people and _is_folder(label, one.file, urls):
                    annotation = replace(annotation, origin="folder")
                else:
                    by_people.add(label.source)
            yield annotation
        for marked in one.boxes:
            boxes = tuple(new.Box(codes[BOXES][box.name], box.area) for box in marked.boxes)
            annotation = new.Annotation(source_id_of(marked.sample), BOXES, number, boxes=boxes)
            yield _of_sample(annotation, marked.sample)
        for target, count in ((CLASSES, len(one.labels)), (BOXES, len(one.boxes))):
            totals[target] += count
            if count:
                yield new.Import(number, target, one.created, one.file, count, len(names[target]))
    yield from (new.Target(at, tuple(names[at]), n, n) for at, n in totals.items() if n)


def _of_sample(annotation: new.Annotation, sample: str) -> new.Annotation:
    start = int(sample.partition("-")[2]) * MILLISECOND
    return replace(annotation, start=start, end=start + MILLISECOND, is_sample=True)


def _is_folder(label: Label, imported_from: str, urls: dict[str, list[str]]) -> bool:
    """Labels by folder were recorded with the start that all their folders' paths shared."""
    folders = (posixpath.dirname(url) for url in urls.get(label.source, ()))
    return any(
        folder.startswith(imported_from)
        and normalize("NFKC", posixpath.basename(folder)).strip().lower() == label.name
        for folder in folders
    )


def _rounds(records: Sequence[Record], forgotten: set[str]) -> Iterator[new.Record]:
    rounds: dict[str, new.Selection] = {}
    for old in records:
        if isinstance(old, Selection):
            if old.id not in rounds:
                rounds[old.id] = new.Selection(
                    id=old.id,
                    created=old.created,
                    strategy=old.strategy,
                    mode=old.mode,
                    seed=old.seed,
                    packet=old.packet,
                    held=old.held,
                    idempotency_keys=old.occasions,
                )
            picks = zip(old.samples, old.scores, old.reasons, strict=True)
            if kept := [pick for pick in picks if source_id_of(pick[0]) not in forgotten]:
                yield new.Picks(old.id, *zip(*kept, strict=True))
        elif isinstance(old, Release):
            rounds[old.selection] = replace(rounds[old.selection], released=old.samples, held=())
    yield from rounds.values()


def _models(records: Sequence[Record], imports: list[Labels]) -> list[new.Record]:
    """Return the embedders and models in order. Forgetting a class label had dropped all models."""
    result, labelled, versions, revision = list[new.Record](), set[str](), 0, 0
    remembered = iter(imports)
    for old in records:
        match old:
            case new.Embedder():
                result.append(old)
            case Labels():
                labelled.update(label.source for label in old.labels)
                revision += len(next(remembered).labels)
            case Forgotten() if labelled.intersection(old.sources):
                result, versions = [at for at in result if isinstance(at, new.Embedder)], 0
            case Model():
                versions += 1
                result.append(
                    new.Model(
                        name=old.name,
                        created=old.created,
                        version=versions,
                        target=CLASSES,
                        revision=revision,
                        classes=old.classes,
                        samples=old.samples,
                        method=old.method,
                        file=old.network,
                    )
                )
    return result
