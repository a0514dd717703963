"""Where, and in what precision, a network runs."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def use_threads(threads: int | None) -> None:
    """Set the calling thread's share of the cores. None leaves it as it is."""
    if threads and threads != torch.get_num_threads():
        torch.set_num_threads(threads)


def fast_precision(device: str) -> torch.dtype:
    """Return a 16-bit type where the processor has one of its own. Emulated, it is slower."""
    if device == "cuda":
        return torch.float16
    can = torch.cpu.get_capabilities()
    return torch.bfloat16 if can.get("avx512_bf16") or can.get("amx_bf16") else torch.float32
