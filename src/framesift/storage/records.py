"""The records of the journal. Their fields are the store's format: see docs/store.md."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

MICROSECONDS = 1_000_000  # every time within a source is a whole number of these
SOURCE_ID_LENGTH = 16


def source_id_of(sample_id: str) -> str:
    return sample_id[:SOURCE_ID_LENGTH]


class _Record(Struct, frozen=True, tag=str.lower, omit_defaults=True, gc=False):
    pass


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
    packet_digest: str  # of those packets, by which a longer self is known
    modified: datetime  # the file's date, which stands for its end where `started` is not known
    started: datetime | None = None
    kind: Literal["video", "image", "features", "stream"] = "video"
    camera: str | None = None  # None: the folder that it is in
    crop: Crop | None = None  # only the features of this crop count
    source_fps: str | None = None  # a fraction, in place of a raw stream's rate; likewise
    size: tuple[int, int] | None = None  # the width and height of the upright frame
    own_fps: str | None = None  # the rate that a raw stream states; None if frames have timestamps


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


class Piece(Struct, frozen=True, omit_defaults=True, gc=False):
    """A stretch of one content at one rate: the unit of ingest."""

    digest: str
    rate: str  # frames a second, as a fraction
    start: int  # in multiples of 1 / rate
    stop: int | None  # None: to the end
    crop: Crop | None = None
    source_fps: str | None = None


class Part(Struct, frozen=True, gc=False):
    """Consecutive rows of a segment: those that one piece added."""

    source: str
    piece: Piece
    rows: int


class Segment(_Record, frozen=True):
    name: str
    parts: tuple[Part, ...]


class Retired(_Record, frozen=True):
    """These groups no longer count, and no later commit may name them.

    What is kept of them is in others of the same commit.
    """

    created: datetime
    segments: tuple[str, ...]


class Label(Struct, frozen=True, omit_defaults=True, gc=False):
    """A class for one sample, for the times from `start` up to `end`, or for a whole source."""

    source: str
    name: str
    sample: str | None = None
    start: int = 0
    end: int | None = None


class Box(Struct, frozen=True, gc=False):
    name: str
    area: Crop


class Boxes(Struct, frozen=True, gc=False):
    """All that was marked in one sample, which may be nothing."""

    sample: str
    boxes: tuple[Box, ...]


class Labels(_Record, frozen=True):
    created: datetime
    file: str
    labels: tuple[Label, ...]
    boxes: tuple[Boxes, ...] = ()


class Stretch(Struct, frozen=True, gc=False):
    source: str
    start: int
    end: int | None  # None: to the end


class Selection(_Record, frozen=True):
    """A round. A later record with the same id adds picks to it, as a live stream does."""

    id: str
    created: datetime
    strategy: str
    mode: str
    seed: int
    samples: tuple[str, ...]
    scores: tuple[float, ...]
    reasons: tuple[str, ...]
    packet: int | None = None  # if set, each sample starts a packet, which ends at a multiple of it
    held: tuple[Stretch, ...] = ()  # if any, the samples are a test set, and these leave the pool
    idempotency_keys: tuple[str, ...] = field(default=(), name="occasions")


class Release(_Record, frozen=True):
    """These picks of a round are in the pool again."""

    selection: str
    created: datetime
    samples: tuple[str, ...]


class Model(_Record, frozen=True):
    """A trained head, whose arrays are in a group of this name."""

    name: str
    created: datetime
    classes: tuple[str, ...]
    samples: int
    method: str = "logistic"
    network: str | None = None  # the file of a fine-tuned network


class Forgotten(_Record, frozen=True):
    """A tombstone: these sources are gone for good, with their labels and picks."""

    created: datetime
    sources: tuple[str, ...]


Record = (
    Embedder
    | Source
    | Location
    | Segment
    | Retired
    | Labels
    | Selection
    | Release
    | Model
    | Forgotten
    | Cameras
)
