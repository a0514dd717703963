"""The entry point: every way a command can end becomes one line and an exit status."""

import atexit
import gc
import logging
import os
import signal
import sys
import warnings

import typer

from framesift.cli.commands import app
from framesift.cli.printing import remark
from framesift.errors import BadValueError, FramesiftError
from framesift.execution.process import favour_decoders, keep_freed_memory

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def main() -> None:
    gc.set_threshold(100_000)  # at Python's 700, the collector takes a quarter of imports' time
    keep_freed_memory()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # to reuse what NumPy frees
    if sys.argv[1:2] in (["ingest"], ["reembed"]):
        favour_decoders()
    if not os.environ.get("FRAMESIFT_DEBUG"):
        _quieten_libraries()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.argv[1:2] == ["ingest"]:
        from framesift.cli.crash_supervisor import try_in_a_child

        try_in_a_child()
    try:
        status = app(sys.argv[1:] or ["--help"], "framesift", standalone_mode=False) or 0
    except typer.TyperException as error:
        status = _complain(error.format_message(), error.exit_code)
    except FramesiftError as error:
        status = _complain(str(error), WRONG_CALL if isinstance(error, BadValueError) else FAILED)
    if status == INTERRUPTED:
        remark("Interrupted. What was finished is kept: run again to go on.")
        # Threads may still be inside torch, where an orderly end of the interpreter aborts.
        atexit._run_exitfuncs()
        os._exit(status)
    gc.freeze()  # or else the exit searches all of torch's objects for garbage
    sys.exit(status)


def _quieten_libraries() -> None:
    warnings.simplefilter("ignore")
    logging.lastResort = logging.NullHandler()
    for name in ("distributed", "tornado", "asyncio", "huggingface_hub"):
        logging.getLogger(name).disabled = True
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # for the processes of flow runs
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")


def _complain(message: str, status: int) -> int:
    remark(f"Error: {' '.join(message.splitlines())}")
    return status
