"""The errors that framesift raises on purpose. Each names its subject, the cause and a remedy."""


class FramesiftError(Exception):
    """The base of all the others."""


class BadValueError(FramesiftError, ValueError):
    """The call is wrong: an argument, or the file or store that it names."""


class SourceError(FramesiftError):
    """A source holds no video that can be read."""


class StorageError(FramesiftError):
    """A disk or bucket failed, or what it holds is damaged."""


class DamageError(StorageError):
    """A file of a store is lost or unreadable, so trying again will not help."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}: {self.remedy}"


class ServiceError(FramesiftError):
    """A Prefect server, a Dask cluster or the model hub failed."""


def reason_of(error: Exception) -> str:
    """Return an error's cause, without the number and path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error)
