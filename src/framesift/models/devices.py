"""Where, and in what precision, a network runs."""

import torch
from threadpoolctl import threadpool_limits


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def use_threads(threads: int | None) -> None:
    """Set the calling thread's share of the cores. None leaves it as it is."""
    if threads and threads != torch.get_num_threads():
        threadpool_limits(threads, "openmp")  # torch.set_num_threads reaches other threads too


def fast_precision(device: str) -> torch.dtype:
    """Return a 16-bit type if the processor supports one natively. Emulation is slower."""
    if device == "cuda":
        return torch.float16
    flags = torch.cpu.get_capabilities()
    return torch.bfloat16 if flags.get("avx512_bf16") or flags.get("amx_bf16") else torch.float32
