from io import BytesIO

import numpy as np
import pytest
from junk import HEIGHT, WIDTH, blurred, captioned, noisy, plain, scene, with_vehicle
from PIL import Image

from framesift.media.junk import junk_in

SCENE, CLOCK = scene(), ("CAM 4  2026-05-31 08:00:12", (110, 10), 13)
BARS = 190 * (np.arange(WIDTH)[:, None] * 7 // WIDTH + 1 >> np.arange(3) & 1)
STREAKS = 80 * (np.random.default_rng(0).random((HEIGHT // 12, WIDTH, 1)) < 0.03).repeat(12, axis=0)
LAMPS = plain(2)
LAMPS[150:158, 100:108] = LAMPS[150:158, 130:138] = 255
PICTURES = {
    "black": [plain(0), noisy(plain(12), 5), captioned(plain(0), *CLOCK)],
    "blank": [plain(255), noisy(plain(128), 2), captioned(plain((0, 0, 255)), "CAMERA IN USE")],
    "snow": [noisy(plain(128), 70), noisy(SCENE, 60)],
    "blurred": [blurred(SCENE, 5), blurred(SCENE, 20), captioned(blurred(SCENE, 6), *CLOCK)],
    "smeared": [SCENE[np.arange(HEIGHT).clip(max=120)] + 9 * (np.arange(WIDTH) % 8)[:, None] // 2],
    "test pattern": [plain(0) + BARS],
    "none": [
        SCENE,
        noisy(0.12 * SCENE, 4),  # night
        captioned(LAMPS, *CLOCK),
        noisy(170 + 0.15 * blurred(SCENE, 1), 1),  # fog
        noisy(0.6 * SCENE + STREAKS, 6),  # rain
        with_vehicle(plain(90), 100, 8),
    ],
}


@pytest.mark.parametrize(
    ("cause", "number"), [(cause, n) for cause, some in PICTURES.items() for n in range(len(some))]
)
@pytest.mark.parametrize("side", [160, 224])
def test_a_picture_is_junk_for_its_true_cause(cause, number, side):
    Image.fromarray(noisy(PICTURES[cause][number], 0)).save(jpeg := BytesIO(), "JPEG", quality=75)
    square = np.asarray(Image.open(jpeg).resize((side, side), Image.Resampling.BOX))
    assert junk_in(square, HEIGHT).cause == cause


def test_a_tiny_picture_is_not_blurred_for_having_been_enlarged():
    square = np.asarray(Image.fromarray(noisy(SCENE, 0)).resize((28, 28)).resize((224, 224)))
    assert (junk_in(square, 28).cause, junk_in(square, 224).cause) == ("none", "blurred")
    assert junk_in(square[::8, ::8], 224).cause == "none"
