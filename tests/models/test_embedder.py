import numpy as np
import pytest
import timm
import torch
from footage import picture
from PIL import Image

from framesift.models import resnet
from framesift.models.embedder import Embedder
from framesift.models.names import timm_name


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


def test_the_default_network_has_the_same_recipe_with_and_without_timm(monkeypatch):
    direct = Embedder(resnet.NAME)
    assert resnet.downloaded_weights()
    monkeypatch.setattr(resnet, "downloaded_weights", lambda: None)
    assert Embedder(resnet.NAME).weights == direct.weights == "dbfc7ec6c9fe7415"


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no embedder 'resnet19'"):
        Embedder("resnet19")
