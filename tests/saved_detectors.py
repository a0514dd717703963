"""Tiny detectors with random weights, saved as transformers saves them."""

import torch
import transformers

NAMES = "car", "bus", "van"
KINDS = "detr", "yolos", "conditional_detr", "rt_detr", "d_fine"


def _config(kind):
    resnet = {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4}
    transformer = {"d_model": 32, "num_queries": 12, "encoder_layers": 1, "decoder_layers": 2}
    transformer |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    transformer |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    if kind == "yolos":
        options = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        options |= {"intermediate_size": 32, "image_size": [64, 96], "num_detection_tokens": 12}
    elif kind in ("detr", "conditional_detr"):
        options = transformer | {"backbone_config": transformers.ResNetConfig(**resnet)}
    else:
        options = transformer | {
            "backbone_config": transformers.RTDetrResNetConfig(**resnet, out_indices=[2, 3, 4]),
            "encoder_in_channels": [16, 24, 32],
            "encoder_hidden_dim": 32,
            "decoder_in_channels": [32] * 3,
        }
    return transformers.AutoConfig.for_model(kind, id2label=dict(enumerate(NAMES)), **options)


def _processor(kind, options):
    if kind in ("rt_detr", "d_fine"):
        return transformers.RTDetrImageProcessor(**{"size": {"height": 64, "width": 96}} | options)
    family = {"detr": "Detr", "yolos": "Yolos", "conditional_detr": "ConditionalDetr"}[kind]
    size = {"shortest_edge": 64, "longest_edge": 128}
    return getattr(transformers, f"{family}ImageProcessor")(**{"size": size} | options)


@torch.no_grad()
def save_detector(folder, kind="detr", seed=0, **processing):
    """Save a detector whose output depends on the frame and on every batch norm."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = transformers.AutoModelForObjectDetection.from_config(_config(kind))
        for name, tensor in network.state_dict().items():
            if name.endswith("running_var"):
                tensor.uniform_(0.5, 2)
            elif name.endswith(("running_mean", "bias")):
                tensor.normal_(0, 0.1)
            elif tensor.ndim > 1 and tensor.is_floating_point():
                spread = tensor[0].numel() ** -0.5
                tensor.normal_(0, 1 if "query_pos" in name or "tokens" in name else spread)
    network.save_pretrained(folder)
    _processor(kind, processing).save_pretrained(folder)
    return str(folder)
