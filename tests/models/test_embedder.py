import socket

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from footage import picture
from PIL import Image

from framesift.models.embedder import Embedder, pretrained
from framesift.models.names import timm_name

RELEASED = [2.73, 5.71, 3.19, 4.58, 6.91, 1.34, 4.14, 0.68]  # sums of 64 features each


@pytest.mark.parametrize(("name", "dim"), [("resnet18", 512), ("mobilenet", 1280), ("dinov2", 384)])
def test_features_are_those_of_the_pretrained_network_in_float32(name, dim):
    frames = np.stack([Image.fromarray(picture(5, scene)).resize((224, 224)) for scene in range(2)])
    features = Embedder(timm_name(name))(frames).astype(np.float32)
    size = {"img_size": 224} if name == "dinov2" else {}
    network = timm.create_model(timm_name(name), pretrained=True, num_classes=0, **size).eval()
    pixels = (frames / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = network(torch.tensor(pixels).float().permute(0, 3, 1, 2)).detach()
    assert features.shape == (2, dim)
    assert torch.cosine_similarity(torch.tensor(features), expected).min() > 0.998


def test_the_default_network_matches_the_stores_of_version_0_1_with_no_hub(monkeypatch):
    pretrained(timm_name("resnet18"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it asked the hub"))
    huggingface_hub.close_session()
    network = Embedder(timm_name("resnet18"))
    assert network.weights == "dbfc7ec6c9fe7415"
    assert network.preprocessing == "whole frame, area, 224x224"
    frame = np.random.default_rng(0).integers(0, 256, (7, 7, 3), np.uint8)
    features = network(frame.repeat(32, 0).repeat(32, 1)[None])[0].astype(np.float32)
    assert features.reshape(8, -1).sum(axis=1) == pytest.approx(RELEASED, abs=0.15)


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no embedder 'resnet19'"):
        Embedder("resnet19")
