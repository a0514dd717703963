"""The errors that framesift raises on purpose. Each names its subject, the cause and a remedy."""


class FramesiftError(Exception):
    """The base of all the others."""


class BadValueError(FramesiftError, ValueError):
    """The call is wrong: an argument, or the file or store that it names."""


class SourceError(FramesiftError):
    """A source holds no video that can be read."""


class StorageError(FramesiftError):
    """A disk or bucket failed, or what it holds is damaged."""


class ServiceError(FramesiftError):
    """A Prefect server, a Dask cluster or the model hub failed."""


def reason_of(error: Exception) -> str:
    """Return an error's cause, without the number and path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error)
