"""Preloaded by local workers, which share the user's terminal but must not write to it."""

import logging
import warnings


def dask_setup(worker: object) -> None:
    logging.disable()  # errors reach the user through the failed job
    warnings.simplefilter("ignore")
