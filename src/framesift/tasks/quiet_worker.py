"""Preloaded by local workers, which share the user's terminal but must not write to it."""

import logging
import signal
import warnings


def dask_setup(worker: object) -> None:
    logging.disable()  # errors reach the user through the failed job
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent stops the workers
