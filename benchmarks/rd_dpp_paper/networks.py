"""The paper's networks, up to the features that their last, linear layer reads.

The three for CIFAR-10 have no early pooling, as is usual for 32 × 32 images. Cut down, each has
an eighth of the channels, one block a stage, and a first layer of stride 2.
"""

from functools import partial

from torch import nn
from torchvision.models.efficientnet import MBConv, MBConvConfig
from torchvision.models.resnet import BasicBlock, Bottleneck
from torchvision.ops import Conv2dNormActivation

NARROWING = 8
# Each stage's expansion, kernel, stride, channels and blocks.
EFFICIENTNET_B0 = [
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
]


def small_cnn() -> nn.Module:
    """Table 7. Pooling before the ReLU gives the same values for a quarter of its work."""
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(8, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.MaxPool2d(2), nn.ReLU()),
        nn.Flatten(),
    )


def efficientnet_b0(full: bool) -> nn.Module:
    stages = [
        (partial(_mobile_block, expansion, kernel), stride, channels, count)
        for expansion, kernel, stride, channels, count in EFFICIENTNET_B0
    ]
    return _staged(32, stages, full)


def resnet18(full: bool) -> nn.Module:
    block = partial(_residual_block, BasicBlock)
    return _staged(64, [(block, 2 if at else 1, 64 << at, 2) for at in range(4)], full)


def resnext29(full: bool) -> nn.Module:
    block = partial(_residual_block, Bottleneck, groups=2, base_width=64)
    return _staged(64, [(block, 2 if at else 1, 256 << at, 3) for at in range(3)], full)


def _staged(stem: int, stages: list[tuple], full: bool) -> nn.Module:
    narrowing = 1 if full else NARROWING
    width = stem // narrowing
    layers = [Conv2dNormActivation(3, width, stride=1 if full else 2)]
    for block, stride, channels, count in stages:
        for at in range(count if full else 1):
            layers.append(block(width, channels // narrowing, 1 if at else stride))
            width = channels // narrowing
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def _mobile_block(expansion: int, kernel: int, before: int, after: int, stride: int) -> nn.Module:
    shape = MBConvConfig(expansion, kernel, stride, before, after, 1)
    shape.input_channels, shape.out_channels = before, after  # it rounds them to eights
    return MBConv(shape, 0, nn.BatchNorm2d)


def _residual_block(kind: type, before: int, after: int, stride: int, **options: int) -> nn.Module:
    shortcut = None
    if stride > 1 or before != after:
        shortcut = Conv2dNormActivation(before, after, 1, stride, activation_layer=None)
    return kind(before, after // kind.expansion, stride, shortcut, **options)
