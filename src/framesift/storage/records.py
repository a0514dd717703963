"""The records of the journal. Their fields are the store's format: see docs/store.md."""

import posixpath
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

MICROSECONDS = 1_000_000  # every time within a source is a whole number of these
MILLISECOND = 1000
SOURCE_ID_LENGTH = 16
CLASSES, BOXES = "classes", "boxes"  # the two targets that need no naming


def source_id_of(sample_id: str) -> str:
    return sample_id[:SOURCE_ID_LENGTH]


class _Record(Struct, frozen=True, tag=str.lower, omit_defaults=True, gc=False):
    pass


class Identity(_Record, frozen=True):
    """Tells this store from another that was made at the same URL."""

    id: str


class Embedder(_Record, frozen=True):
    """The recipe of every feature in the store."""

    name: str
    weights: str  # a digest
    preprocessing: str
    dim: int
    # Ready-made features are stored as (x − centre) / scale.
    columns: tuple[str, ...] = ()
    centre: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()


Crop = tuple[float, float, float, float]  # left, top, width, height, as shares of the upright frame


def _settings(crop: Crop | None, source_fps: str | None) -> str | None:
    """Return the settings that features depend on as one text, to compare columns by."""
    return f"{crop and tuple(map(float, crop))} {source_fps}" if crop or source_fps else None


class Source(_Record, frozen=True):
    """One content. A later record with the same id is the same one, grown or set up anew.

    An image has one sample, at time 0. In a file of features, row n is at n seconds. Of a live
    stream only the picks are kept, so its digest is of its name and start.
    """

    id: str  # the start of the digest that it had when first seen
    digest: str  # SHA-256 of the file
    duration: int
    seekable: bool
    packets: int  # the number of video packets, less the last, which may be cut off
    packet_digest: str  # of those packets, by which it is recognised once it has grown
    modified: datetime  # the file's date, which stands for its end where `started` is not known
    started: datetime | None = None
    kind: Literal["video", "image", "features", "stream"] = "video"
    camera: str | None = None  # None: the folder that it is in
    crop: Crop | None = None  # only the features of this crop count
    source_fps: str | None = None  # a fraction, in place of a raw stream's rate; likewise
    size: tuple[int, int] | None = None  # the width and height of the upright frame
    own_fps: str | None = None  # the rate that a raw stream states; None if frames have timestamps
    forgotten: datetime | None = None  # if set, this is its tombstone
    repairs: int = 0  # how often a repair dropped some of its samples
    lost_rates: tuple[str, ...] | None = None  # at which its next ingest restores those

    @property
    def start(self) -> datetime:
        return self.started or self.modified - timedelta(microseconds=self.duration)

    @property
    def settings(self) -> str | None:
        return _settings(self.crop, self.source_fps)


class Growth(_Record, frozen=True):
    """A digest that a source had after it grew. Its id is the start of its first one."""

    digest: str
    source: str


class Rule(Struct, frozen=True, omit_defaults=True, gc=False):
    """Settings for the sources whose paths fit a pattern, and for the camera that it names."""

    pattern: str | None = None
    camera: str | None = None
    time_from_name: str | None = None
    crop: str | None = None  # as the user wrote it
    source_fps: float | None = None


class Cameras(_Record, frozen=True):
    """What users have said of their cameras, oldest first. It replaces the last such record."""

    rules: tuple[Rule, ...]


class Location(_Record, frozen=True):
    """What a path or URL held when last looked at: a content, a failure, or nothing."""

    url: str
    stamp: str = ""  # changes whenever the file does
    digest: str | None = None
    failure: str | None = None
    source: str | None = None  # the last that was seen there; the journal fills it in


class Naming(_Record, frozen=True):
    """Where a source is."""

    source: str
    url: str  # the first that still holds it, or else the last that did
    urls: tuple[str, ...]  # each that ever held it

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.url)


class Alias(_Record, frozen=True):
    """One URL that a source has had, to find it by its file's name."""

    url: str
    source: str


class Piece(Struct, frozen=True, gc=False):
    """A stretch of one content at one rate: the unit of ingest."""

    digest: str
    rate: str  # frames a second, as a fraction
    start: int  # in multiples of 1 / rate
    stop: int | None  # None: to the end
    crop: Crop | None = None
    source_fps: str | None = None
    repairs: int = 0  # its source's, so that no piece from before a repair counts as done


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    """Consecutive rows of a segment: those that one piece added."""

    source: str
    piece: Piece
    rows: int
    segment: str = ""  # these two are filled in by the snapshot
    offset: int = 0

    @property
    def settings(self) -> str | None:
        return _settings(self.piece.crop, self.piece.source_fps)


class Segment(_Record, frozen=True):
    name: str
    parts: tuple[Part, ...]


class ObjectSegment(_Record, frozen=True):
    """What one detector found in some frames. For a frame in several, the newest counts."""

    name: str
    detector: str  # its name or path, or the file that its predictions were read from
    weights: str | None  # a digest; None for a file of predictions
    classes: tuple[str, ...]
    embedder: str = ""  # the recipe of the objects' features
    frames: int = 0
    rows: int = 0  # objects
    generation: int = 0  # the commit that first stored them, which a rewrite keeps


class Retired(_Record, frozen=True):
    """These segments or models no longer count, and no later commit may name them.

    What is kept of them is in others of the same commit.
    """

    created: datetime
    names: tuple[str, ...]


class Target(_Record, frozen=True):
    """What a model learns. A later record with the same name replaces it."""

    name: str
    class_names: tuple[str, ...] = ()  # by code; classes that were merged share a name
    annotations: int = 0  # of the imports that stand
    revision: int = 0  # annotations that were ever added or taken back
    undone: tuple[int, ...] = ()  # the imports that were taken back
    renamed: tuple[tuple[str, str], ...] = ()  # each former name of a class, and its present one

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.class_names))

    def knows_any(self, names: Iterable[str]) -> bool:
        return not {*self.class_names, *dict(self.renamed)}.isdisjoint(names)


Origin = Literal["person", "folder", "model"]


class Import(_Record, frozen=True):
    """What one file or call added to one target."""

    number: int
    target: str
    created: datetime
    file: str
    annotations: int
    known_classes: int  # how many codes the target had before


class Box(Struct, frozen=True, gc=False):
    code: int
    area: Crop


class Annotation(_Record, frozen=True):
    """A class or boxes for one sample, for the times from `start` up to `end`, or for a source.

    With neither, it retracts all that earlier imports say of its sample.
    """

    source: str
    target: str
    imported: int  # the import's number
    origin: Origin = "person"
    start: int = 0
    end: int | None = None
    is_sample: bool = False  # it names the one sample in the millisecond from `start`
    code: int | None = None  # a position in the target's `class_names`
    boxes: tuple[Box, ...] | None = None  # (): someone looked, and there is nothing


class Stretch(Struct, frozen=True, gc=False):
    source: str
    start: int
    end: int | None  # None: to the end


class Selection(_Record, frozen=True):
    """A round. A later record with the same id replaces it."""

    id: str
    created: datetime
    strategy: str
    mode: str
    seed: int
    target: str | None = None  # None: whichever target is the first to get labels
    packet: int | None = None  # if set, each pick starts a packet, which ends at a multiple of it
    held: tuple[Stretch, ...] = ()  # if any, the picks are a test set, and these leave the pool
    idempotency_keys: tuple[str, ...] = ()  # no two rounds share one
    released: tuple[str, ...] | None = None  # the picks that are in the pool again


class Picks(_Record, frozen=True):
    """Picks of a round. A live stream adds one record for each."""

    selection: str
    samples: tuple[str, ...]
    scores: tuple[float, ...]
    reasons: tuple[str, ...]


class Constraints(_Record, frozen=True):
    """What limited a round, if anything did, so that it limits the picks that join it too."""

    selection: str
    sources: tuple[str, ...] | None = None
    patterns: tuple[str, ...] = ()
    since: datetime | None = None
    keep_junk: bool = False
    per_source: int | None = None
    per_camera: int | None = None
    min_gap: int = 0
    favour: tuple[str, ...] = ()


class Rejection(_Record, frozen=True):
    """Picks that have left their round, and are never offered again."""

    selection: str
    samples: tuple[str, ...]


class Model(_Record, frozen=True):
    """A trained head, whose arrays are in a group of this name."""

    name: str
    created: datetime
    version: int
    target: str
    revision: int  # the target's, when it was trained
    classes: tuple[str, ...]
    samples: int
    method: str
    file: str | None = None  # of its weights
    crc32c: int | None = None  # of that file

    @property
    def files(self) -> tuple[str, ...]:
        return (self.name, self.file) if self.file else (self.name,)


Record = (
    Identity
    | Embedder
    | Cameras
    | Source
    | Growth
    | Location
    | Naming
    | Alias
    | Segment
    | ObjectSegment
    | Retired
    | Target
    | Import
    | Annotation
    | Selection
    | Picks
    | Constraints
    | Rejection
    | Model
)
