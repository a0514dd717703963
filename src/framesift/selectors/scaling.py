"""Centre raw embeddings. They all point much the same way, which hides their differences."""

from dataclasses import dataclass

import numpy as np

from framesift.selectors.geometry import squared_norms

PAST_FLOAT16 = 2.0**16  # `widened` makes float16's NaN and infinity at least this large


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray
    largest: float  # the largest absolute raw value

    def centred(self, raw: np.ndarray) -> np.ndarray:
        rows = widened(raw)
        rows = np.subtract(rows, self.centre.astype(rows.dtype), out=None if rows is raw else rows)
        if not 1e-6 < self.largest < 1e6:  # keep squares, and their squares, in float32's range
            rows = np.ldexp(rows, -np.frexp(self.largest)[1])
        return rows.astype(np.float32, copy=False)

    def unit(self, raw: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Centre the rows and L2-normalise each. A row at the mean stays zero."""
        rows = self.centred(raw)
        lengths = np.sqrt(squared_norms(rows))
        shrink = 1 / np.where(lengths > 0, lengths, 1)
        return np.multiply(rows, shrink[:, None], out=rows if out is None else out)


def widened(raw: np.ndarray) -> np.ndarray:
    """Return the values in float32, or in float64 where that is needed to hold them."""
    if raw.dtype != np.float16:
        return raw.astype(np.promote_types(raw.dtype, np.float32), copy=False)
    # NumPy's own cast is most of a pass over a store. Moving the bits is six times as fast.
    bits = np.left_shift(raw.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x7000_0000
    values = bits.view(np.float32)
    values *= 2.0**112
    return values
