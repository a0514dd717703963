"""Where, and in what precision, a network runs."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def fast_precision(device: str) -> torch.dtype:
    """Return a 16-bit type where the processor has one of its own. Emulated, it is slower."""
    if device == "cuda":
        return torch.float16
    can = torch.cpu.get_capabilities()
    return torch.bfloat16 if can.get("avx512_bf16") or can.get("amx_bf16") else torch.float32
