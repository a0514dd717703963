"""The errors that framesift raises on purpose. Each names its subject, the cause and a remedy.

A message writes an option or a command in backticks, as Python has it: `target=`, or
`check(repair=True)`. The command line prints those as its flags.
"""

from dataclasses import dataclass


class FramesiftError(Exception):
    """The base of all the others."""


class BadValueError(FramesiftError, ValueError):
    """The call is wrong: an argument, or the file or store that it names."""


class TooFewLabelsError(BadValueError):
    """The labels are not enough to train or to measure on."""


class SourceError(FramesiftError):
    """A source holds no video that can be read."""


class StorageError(FramesiftError):
    """A disk or bucket failed, or what it holds is damaged."""


class AccessError(StorageError):
    """A file is closed to this user, or its disk is read-only."""


class DamageError(StorageError):
    """A file of a store is lost or unreadable, so trying again will not help."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}: {self.remedy}"


class ServiceError(FramesiftError):
    """A Prefect server, a Dask cluster or the model hub failed."""


@dataclass(frozen=True)
class Failure:
    """A source that could not be read, while the work went on with the others."""

    source: str
    reason: str


def reason_of(error: Exception) -> str:
    """Return an error's cause, without the number and path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
