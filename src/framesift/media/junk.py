"""Tell from one picture that a camera shows no scene. Night, fog and rain are scenes.

Blur is a ratio of two scales, so low contrast alone never counts as blur. Levels are of 255.
"""

import numpy as np
from PIL import Image

from framesift.media.junk_causes import Junk

SIDE = 224
SMALLEST = 96  # pixels a side: a smaller picture is enlarged, which looks like blur
FLAT, DARK = 6, 32  # the range of a blank picture's cells, and the level below which it is black
INK, STROKES, CAPTIONS = (
    30,
    4,
    0.4,
)  # a row of text: contrast, strokes, and such rows' share
NOISY, SNOWY = 6, 12  # the noise of snow with no picture behind it, and with one
PICTURELESS = 0.55  # the cells' contrast, as a share of the pixels'
BLURRED = 0.24  # fine detail over coarse: a scene has 0.35 or more, and a smooth picture 0.06
MARGIN = 0.15  # of the height: a recorder's sharp caption lies at the top or the bottom
SMEAR_ROWS, SMEAR_DETAIL = 0.25, 0.4  # shares of the height, and of the columns
BAR_ROWS, BAR_COLOUR = 0.55, 120


def junk_in(square: np.ndarray, shortest_side: float) -> Junk:
    """`square` is a frame squeezed to side × side × RGB, from one with a side of so many pixels."""
    picture = Image.fromarray(square).resize((SIDE, SIDE))
    grey = picture.convert("L")
    pixels, cells = (np.asarray(grey.reduce(step), np.float32) for step in (2, 8))
    level = _median(pixels)
    is_flat = (
        np.ptp(cells) <= FLAT
        and np.ptp(np.asarray(picture.reduce(8)), axis=(0, 1)).max() <= 2 * FLAT
    )
    if is_flat or _is_only_text(np.asarray(grey), level):
        return Junk.BLACK if np.median(square[::8, ::8].max(axis=2)) < DARK else Junk.BLANK
    if min(shortest_side, len(square)) < SMALLEST:
        return Junk.NONE
    noise = _median(np.abs(np.diff(np.diff(pixels, axis=0), axis=1))) / (2 * 0.6745)
    if noise > (NOISY if cells.std() < PICTURELESS * pixels.std() else SNOWY):
        return Junk.SNOW
    middle = pixels[round(MARGIN * len(pixels)) : -round(MARGIN * len(pixels))]
    # Where fine detail is only the codec's noise, the coarser pair of scales tells.
    if any(_detail(middle, lag) < BLURRED * _detail(middle, 4 * lag) for lag in (1, 4)):
        return Junk.BLURRED
    return _repeated_rows(pixels, picture)


def _median(values: np.ndarray) -> float:
    return float(np.sort(values[::2, ::2], axis=None)[values[::2, ::2].size // 2])


def _is_only_text(grey: np.ndarray, level: float) -> bool:
    """Whether it is blank but for some lines, such as "No signal" or a dead camera's clock."""
    is_ink = (grey > level + INK) | (grey < level - INK)
    has_text = np.count_nonzero(np.diff(is_ink), axis=1) >= 2 * STROKES
    has_text = np.convolve(has_text, np.ones(13), "same") > 0  # with the letters' tops and tails
    if has_text.mean() > CAPTIONS or not has_text.any():
        return False
    return bool(np.ptp(np.asarray(Image.fromarray(grey[~has_text]).reduce(8))) <= FLAT)


def _detail(pixels: np.ndarray, lag: int) -> float:
    """Return the size of the second differences between pixels that lie `lag` apart."""
    curves = (at[2 * lag :] + at[: -2 * lag] - 2 * at[lag:-lag] for at in (pixels, pixels.T))
    return float(np.sqrt(sum(np.square(curve).mean() for curve in curves)))


def _repeated_rows(pixels: np.ndarray, picture: Image.Image) -> Junk:
    """A decoder that lost data repeats its last good row. Colour bars repeat a row too."""
    differs = np.abs(pixels[3:] - pixels[:-3]).max(axis=1) > FLAT
    edges = np.flatnonzero(np.r_[True, differs, True])
    longest = int(np.diff(edges).argmax())
    first, stop = edges[longest : longest + 2]
    share, row = (stop - first) / len(pixels), (first + stop) // 2
    if share < SMEAR_ROWS:
        return Junk.NONE
    steps = np.abs(np.diff(pixels[row]))
    colours = np.ptp(np.asarray(picture)[2 * row], axis=1)
    if share >= BAR_ROWS and np.median(colours) > BAR_COLOUR and (steps > FLAT).sum() > STROKES:
        return Junk.TEST_PATTERN
    return Junk.SMEARED if (steps > 1).mean() >= SMEAR_DETAIL else Junk.NONE
