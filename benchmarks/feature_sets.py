"""Labelled data for the accuracy benchmarks: an .npz with x_train, y_train, x_test and y_test."""

import numpy as np
from PIL import Image


def embedded(images, name):
    from framesift.models.embedder import load_embedder
    from framesift.models.names import timm_name

    network = load_embedder(timm_name(name))
    size, rows = (network.side, network.side), []
    for start in range(0, len(images), network.batch):
        some = images[start : start + network.batch]
        rows.append(
            network(np.stack([Image.fromarray(i).convert("RGB").resize(size) for i in some]))
        )
    return np.concatenate(rows)


def feature_set(path, embedder="dinov2"):
    """Return the four arrays. Images are embedded, centred and L2-normalised."""
    data = dict(np.load(path))
    if data["x_train"].ndim > 2:
        train, test = (embedded(data[key], embedder) for key in ("x_train", "x_test"))
        for key, rows in (("x_train", train), ("x_test", test)):
            centred = rows - train.mean(axis=0, dtype=np.float32)
            data[key] = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return (
        data["x_train"].astype(np.float32),
        data["y_train"].astype(np.int64),
        data["x_test"].astype(np.float32),
        data["y_test"],
    )
