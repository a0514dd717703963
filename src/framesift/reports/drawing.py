"""Make a report's pictures from stills, with boxes drawn on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

THUMBNAIL, DETAILED, ENLARGED = (320, 240), (640, 480), (960, 720)
COLOURS = {"true": "#22c55e", "missed": "#facc15", "predicted": "#38bdf8", "wrong": "#fb5aa0"}
LONGEST_TEXT, TEXT_HEIGHT = 20, 11  # characters, pixels
NAMED_WIDTH = 26  # pixels: the names of narrower boxes would hide the picture


@dataclass(frozen=True)
class Outline:
    kind: str  # a key of COLOURS
    area: Sequence[float]  # left, top, width and height, as shares of the frame
    text: str = ""


def thumbnail(
    jpeg: bytes, outlines: Sequence[Outline] = (), size: tuple[int, int] = THUMBNAIL
) -> bytes:
    picture: Image.Image = Image.open(BytesIO(jpeg))
    picture.thumbnail(size)
    picture = picture.convert("RGB")
    pen = ImageDraw.Draw(picture)
    for outline in outlines:
        _draw(pen, outline, *picture.size)
    # Thin lines lose their colour if it is stored at half the size, as it is by default.
    picture.save(small := BytesIO(), "JPEG", quality=75, subsampling=0 if outlines else 2)
    return small.getvalue()


def _draw(pen: ImageDraw.ImageDraw, outline: Outline, width: int, height: int) -> None:
    (x, y, across, down), colour = outline.area, COLOURS[outline.kind]
    corners = x * width, y * height, (x + across) * width, (y + down) * height
    pen.rectangle(corners, outline=colour, width=2 if outline.text else 1)
    text = "".join(filter(str.isprintable, outline.text))[:LONGEST_TEXT]
    if text and across * width >= NAMED_WIDTH:
        font = ImageFont.load_default(TEXT_HEIGHT)
        left = max(0, min(corners[0], width - pen.textlength(text, font)))
        place = left, max(0, corners[1] - TEXT_HEIGHT - 2)
        pen.rectangle(pen.textbbox(place, text, font, stroke_width=1), colour)
        pen.text(place, text, "black", font)
