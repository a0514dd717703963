"""Sessions of onnxruntime that keep to the calling thread's share of the cores."""

from threading import Lock
from typing import Any

import onnxruntime
import torch

GPU, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Sessions:
    """One model's sessions. A session fixes its number of threads, so each number has its own."""

    def __init__(self, model: str | bytes) -> None:
        self._model = model
        self._gpu = GPU in onnxruntime.get_available_providers() and torch.cuda.is_available()
        self._by_threads: dict[int, Any] = {}
        self._opening = Lock()

    def current(self) -> Any:
        threads = 1 if self._gpu else torch.get_num_threads()
        with self._opening:
            if threads not in self._by_threads:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 4  # errors are raised, so they need no printing
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                self._by_threads[threads] = onnxruntime.InferenceSession(
                    self._model, options, [GPU, CPU] if self._gpu else [CPU], enable_fallback=False
                )
            return self._by_threads[threads]
