"""Draw labelled traffic clips: mostly empty road, a few cars, and some rare events."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT, FPS, SECONDS = 384, 216, 4, 40
HORIZON, KERB = 62, 100
CLIPS_PER_CAMERA = 6
EVENT_SECONDS = 2
EMPTY = "empty road"
RARE = ("truck", "bus", "ambulance", "pedestrian")
DETECTED_AS = {"ambulance": "truck", "pedestrian": "person"}  # by the simulated detector
JITTER, CONFUSED, FALSE_ALARMS = 0.05, 0.15, 0.1  # shares of a box's size, of boxes, of frames
PAINTS = ("#b91c1c", "#1d4ed8", "#d1d5db", "#111827", "#047857", "#7c3aed")
CAMERAS = {  # sky, verge, road, skyline
    "high-street": ("#bfdbf7", "#b8b2a7", "#55585e", "#9c8573"),
    "ring-road": ("#dbe7ee", "#7ea65c", "#62656b", "#3f6b3a"),
    "harbour": ("#f3d3ae", "#6f93ad", "#4a4d55", "#5b6170"),
}

# Each shape is (kind, left, bottom, right, top, colour), from the point where it meets the road.
# A colour of None is the vehicle's paint.
Shape = tuple[str, int, int, int, int, str | None]
GLASS = "#bfe3f5"


def _wheels(*centres: int) -> list[Shape]:
    tyres: list[Shape] = [("ellipse", x - 12, 0, x + 12, 24, "#0b0b0c") for x in centres]
    return tyres + [("ellipse", x - 5, 7, x + 5, 17, "#a3a7ad") for x in centres]


SHAPES: dict[str, list[Shape]] = {
    "car": [
        ("box", -32, 28, 28, 54, None),
        ("box", -56, 10, 56, 35, None),
        ("box", -26, 36, -4, 50, GLASS),
        ("box", 1, 36, 23, 50, GLASS),
        *_wheels(-33, 33),
    ],
    "truck": [
        ("box", -92, 18, 46, 88, "#8a5a2b"),
        ("box", 50, 12, 92, 66, None),
        ("box", 64, 42, 88, 61, GLASS),
        *_wheels(-70, -43, 22, 70),
    ],
    "bus": [
        ("box", -104, 10, 104, 78, "#f5c211"),
        *[("box", x, 44, x + 24, 69, "#22303c") for x in range(-96, 90, 28)],
        *_wheels(-66, 66),
    ],
    "ambulance": [
        ("box", -6, 70, 22, 82, "#2563eb"),
        ("box", -68, 10, 36, 74, "#fafafa"),
        ("box", 26, 10, 70, 56, "#fafafa"),
        ("box", 42, 36, 65, 52, GLASS),
        ("box", -68, 22, 70, 29, "#dc2626"),
        ("box", -24, 36, -14, 68, "#dc2626"),
        ("box", -35, 47, -3, 57, "#dc2626"),
        *_wheels(-40, 44),
    ],
    "pedestrian": [
        ("box", -11, 0, -2, 42, "#1e293b"),
        ("box", 2, 0, 11, 42, "#1e293b"),
        ("box", -21, 42, 21, 72, None),
        ("box", -13, 36, 13, 76, "#f97316"),
        ("ellipse", -10, 75, 10, 97, "#e0ac84"),
    ],
}


@dataclass(frozen=True)
class Event:
    label: str
    start: int  # seconds
    paint: str
    heading: int  # 1 to the right, −1 to the left
    offset: int  # pixels along the road


@dataclass(frozen=True)
class Clip:
    camera: str
    number: int
    events: tuple[Event, ...]

    @property
    def name(self) -> str:
        return f"{self.camera}/{8 + self.number:02d}00.mp4"


def script() -> list[Clip]:
    """Return the demo's clips. Each has two cars and one rare event."""
    rng = np.random.default_rng(0)
    clips: list[Clip] = []
    for camera in CAMERAS:
        for number in range(CLIPS_PER_CAMERA):
            labels = ("car", "car", RARE[len(clips) % len(RARE)])
            starts = rng.choice(range(1, SECONDS - 3, 4), len(labels), replace=False)
            events = (
                Event(label, int(start), rng.choice(PAINTS), rng.choice([-1, 1]), int(start))
                for label, start in zip(labels, starts, strict=True)
            )
            clips.append(Clip(camera, number, tuple(events)))
    return clips


def label_rows(clip: Clip) -> Iterator[tuple[str, str, int | None, int | None]]:
    """Yield video, label, start and end."""
    yield clip.name, EMPTY, None, None
    for event in clip.events:
        yield clip.name, event.label, event.start, event.start + EVENT_SECONDS


def true_boxes(clip: Clip, time: float) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each vehicle's label, and its left, top, right and bottom in pixels."""
    for event, passed in _under_way(clip, time):
        parts = np.array([outline for _, outline, _ in _parts(event, passed)])
        yield event.label, _in_frame(np.r_[parts[:, :2].min(axis=0), parts[:, 2:].max(axis=0)])


def simulated_detections(
    clip: Clip, time: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, float]]:
    """As `true_boxes` with a score, from a detector that is off, confused, and sees things."""
    for label, edges in true_boxes(clip, time):
        sizes = np.tile(edges[2:] - edges[:2], 2)
        name = DETECTED_AS.get(label, label) if rng.random() > CONFUSED else "car"
        yield name, _in_frame(edges + sizes * rng.normal(0, JITTER, 4)), rng.uniform(0.5, 1)
    if rng.random() < FALSE_ALARMS:
        corner = rng.uniform(0, [WIDTH - 80, HEIGHT - 50])
        yield "car", np.r_[corner, corner + rng.uniform(25, [80, 50])], rng.uniform(0.2, 0.7)


def render(clip: Clip, folder: Path) -> None:
    path = folder / clip.name
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, scene = path.with_suffix(".part"), _scene(clip.camera)
    rng = np.random.default_rng(clip.number)
    grain = rng.normal(0, 2, (FPS + 1, HEIGHT, WIDTH, 1)).astype(np.float32)
    with av.open(str(draft), "w", "mp4") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "threads": "1"})
        stream.width, stream.height = WIDTH, HEIGHT
        for index in range(FPS * SECONDS):
            picture, time = scene.copy(), index / FPS
            for event, passed in _under_way(clip, time):
                _draw(ImageDraw.Draw(picture), event, passed)
            daylight = 0.86 + 0.03 * clip.number + 0.03 * float(np.sin(time / 6 + clip.number))
            pixels = np.asarray(picture, np.float32) * daylight + grain[index % len(grain)]
            frame = av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    draft.replace(path)


def _scene(camera: str) -> Image.Image:
    sky, verge, road, skyline = CAMERAS[camera]
    rng = np.random.default_rng(list(camera.encode()))
    picture = Image.new("RGB", (WIDTH, HEIGHT), sky)
    pen = ImageDraw.Draw(picture)
    for left in range(-10, WIDTH, 34):
        outline = (left, HORIZON - int(rng.integers(12, 44)), left + 30, HORIZON + 12)
        (pen.ellipse if camera == "ring-road" else pen.rectangle)(outline, skyline)
    pen.rectangle((0, HORIZON, WIDTH, KERB), verge)
    pen.rectangle((0, KERB, WIDTH, HEIGHT), road)
    pen.line((0, KERB, WIDTH, KERB), "#d6d3cd", 3)
    for left in range(0, WIDTH, 56):
        pen.line((left, 156, left + 28, 156), "#e5e7eb", 3)
    pen.text((6, 3), f"SYNTHETIC  {camera}", "#1f2937")
    return picture


def _under_way(clip: Clip, time: float) -> Iterator[tuple[Event, float]]:
    """Yield the events in view, each with the share of it that has passed."""
    shares = ((event, (time - event.start) / EVENT_SECONDS) for event in clip.events)
    return ((event, passed) for event, passed in shares if 0 <= passed < 1)


def _in_frame(edges: np.ndarray) -> np.ndarray:
    return edges.clip(0, [WIDTH, HEIGHT] * 2)


def _parts(event: Event, passed: float) -> Iterator[tuple[str, tuple[float, ...], str]]:
    """Yield each shape's kind, outline and colour."""
    x = WIDTH / 2 + event.heading * (200 * passed - 90 + event.offset)
    ground = 204 if event.heading > 0 else 150
    for kind, left, bottom, right, top, colour in SHAPES[event.label]:
        near, far = sorted((x + event.heading * left, x + event.heading * right))
        yield kind, (near, ground - top, far, ground - bottom), colour or event.paint


def _draw(pen: ImageDraw.ImageDraw, event: Event, passed: float) -> None:
    for kind, outline, colour in _parts(event, passed):
        if kind == "ellipse":
            pen.ellipse(outline, colour)
        else:
            pen.rounded_rectangle(outline, 4, colour)
