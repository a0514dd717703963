"""The data sets, each as its training and its test samples."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TEST_IMAGES = 2000  # the first ones, as in the authors' code for MNIST
TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Samples:
    inputs: np.ndarray  # float32: a table's rows, or images × channels × height × width
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> "Samples":
        return Samples(self.inputs[rows], self.labels[rows])

    def __add__(self, more: "Samples") -> "Samples":
        return Samples(np.r_[self.inputs, more.inputs], np.r_[self.labels, more.labels])


def table(folder: Path, name: str, seed: int) -> tuple[Samples, Samples]:
    """Split at random, and z-score by the training rows."""
    cells = np.loadtxt(folder / f"tables/{name}.csv", str, delimiter=",", skiprows=1)
    cells = np.random.default_rng(seed).permutation(cells)
    rows, cut = cells[:, :-1].astype(np.float32), round(TRAINING_SHARE * len(cells))
    scores = (rows - rows[:cut].mean(axis=0)) / np.maximum(rows[:cut].std(axis=0), 1e-6)
    whole = Samples(scores, np.unique(cells[:, -1], return_inverse=True)[1])
    return whole[:cut], whole[cut:]


def images(folder: Path, name: str) -> tuple[Samples, Samples]:
    if name == "fashion-mnist":
        train, test = (_idx(folder / "images" / name, part) for part in ("train", "t10k"))
    else:
        with np.load(folder / f"images/{name}.npz") as file:
            train, test = (_pixels(file[f"x_{p}"], file[f"y_{p}"]) for p in ("train", "test"))
    return train, test[:TEST_IMAGES]


def _idx(folder: Path, part: str) -> Samples:
    pixels, labels = (
        np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)
        for path, header in [
            (folder / f"{part}-images-idx3-ubyte.gz", 16),
            (folder / f"{part}-labels-idx1-ubyte.gz", 8),
        ]
    )
    return _pixels(pixels.reshape(-1, 28, 28), labels)


def _pixels(pixels: np.ndarray, labels: np.ndarray) -> Samples:
    channels_last = pixels.reshape(*pixels.shape[:3], -1) / np.float32(255)
    return Samples(channels_last.transpose(0, 3, 1, 2), labels.astype(np.int64))
