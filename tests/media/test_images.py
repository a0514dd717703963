from datetime import UTC, datetime
from io import BytesIO

import numpy as np
import pytest
from footage import HEIGHT, WIDTH, number_in, picture
from PIL import ExifTags, Image

from framesift.errors import SourceError
from framesift.media.images import describe_image, read_image
from framesift.media.pictures import Converter

COLOUR = Image.fromarray(picture(5))
GREY = COLOUR.convert("L")
UNDONE_BY = {  # what is stored, for each EXIF orientation
    2: Image.FLIP_LEFT_RIGHT,
    3: Image.ROTATE_180,
    4: Image.FLIP_TOP_BOTTOM,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    7: Image.TRANSVERSE,
    8: Image.ROTATE_270,
}


def saved(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file


def error(file, expected):
    pixels = Converter().full_size(read_image(file))
    return np.abs(pixels.astype(int) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", UNDONE_BY)
def test_exif_orientation_is_applied(kind, orientation):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    file = saved(GREY.transpose(UNDONE_BY[orientation]), kind, exif=exif)
    assert error(file, GREY) < 2
    assert describe_image(file)[0] == (WIDTH, HEIGHT)


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (Image.fromarray(np.asarray(GREY) * np.uint16(257)), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY) * np.uint16(257)), "TIFF", GREY),
        (Image.fromarray(np.asarray(GREY) * np.int32(257)), "PPM", GREY),
        (Image.fromarray(np.asarray(GREY) / np.float32(255)), "TIFF", GREY),
        (COLOUR.convert("CMYK"), "JPEG", COLOUR),
        (COLOUR.quantize(), "GIF", COLOUR),
        (COLOUR.convert("RGBA"), "PNG", COLOUR),
        (GREY.convert("LA"), "PNG", GREY),
        (GREY, "BMP", GREY),
        (GREY.convert("1"), "PNG", GREY.convert("1")),
    ],
)
def test_every_mode_is_read_as_rgb(image, kind, expected):
    assert error(saved(image, kind), expected) < 1


def test_what_is_transparent_is_white_whatever_lies_under_it():
    white = Image.new("RGB", COLOUR.size, "white")
    (clear := COLOUR.copy()).putalpha(0)
    assert error(saved(clear, "PNG"), white) == 0
    assert error(saved(Image.new("P", COLOUR.size), "PNG", transparency=0), white) == 0


def test_a_jpeg_is_decoded_no_larger_than_is_needed():
    frame = read_image(saved(COLOUR, "JPEG"), enough=20)
    assert (frame.picture.width, frame.picture.height) == (WIDTH // 4, HEIGHT // 4)
    assert number_in(Converter().full_size(frame)) == 5


def test_exif_tells_when_it_was_taken():
    shot = (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)
    shot[ExifTags.Base.DateTimeOriginal] = "2026:05:31 08:00:00"
    shot[ExifTags.Base.OffsetTimeOriginal] = "+02:00"
    assert describe_image(saved(GREY, "JPEG", exif=exif))[1] == datetime(2026, 5, 31, 6, tzinfo=UTC)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_half_an_image_is_refused(kind):
    data = saved(COLOUR, kind).getvalue()
    with pytest.raises(SourceError, match="cut short"):
        read_image(BytesIO(data[: len(data) * 2 // 3]))
