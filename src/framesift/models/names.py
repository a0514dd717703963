"""Embedder names. Kept apart from the networks, so that checking a name does not import torch."""

from pathlib import Path

DEFAULT_EMBEDDER = "resnet18"
READY_MADE = "features"  # stands for the embedder in a store of features that the user brought
SHORT_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "mobilenet": "mobilenetv3_large_100.ra_in1k",
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
}
# Known before the network is loaded. DINOv2 was published at 518, which costs seven times as much.
SIDES = dict.fromkeys(SHORT_NAMES.values(), 224)


def timm_name(name: str) -> str:
    """Return what timm calls a short name, a folder with a user's own model, or its own name."""
    if name.lower() in SHORT_NAMES:
        return SHORT_NAMES[name.lower()]
    if Path(name, "config.json").is_file():
        return f"local-dir:{Path(name).resolve()}"
    return name
