"""S3 through s3fs: the one place where passing faults are retried and lasting ones put in words."""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from botocore import exceptions as boto
from fsspec.asyn import sync_wrapper
from more_itertools import chunked
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem  # type: ignore[import-untyped]

from framesift.errors import BadValueError, StorageError

PATIENCE = 30.0  # seconds for which one request is tried again
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
PASSING_CODES = {"ConditionalRequestConflict", "OperationAborted", "RequestTimeout"}
CREDENTIAL_CODES = {"AuthorizationHeaderMalformed", "ExpiredToken", "InvalidToken"}
CREDENTIAL_ERRORS = (
    boto.CredentialRetrievalError,
    boto.NoCredentialsError,
    boto.PartialCredentialsError,
)
LARGEST_PUT = 5 * 2**30
KEYS_PER_DELETE = 1000


class Bucket(S3FileSystem):  # type: ignore[misc]
    retries = 3  # s3fs's own tries. They cover a body that is cut off, which `_call_s3` never sees

    async def _call_s3(self, method: str, *defaults: Any, **request: Any) -> Any:
        deadline, pause = time.monotonic() + PATIENCE, FIRST_PAUSE
        while True:
            try:
                return await super()._call_s3(method, *defaults, **request)
            except Exception as error:
                if not _is_passing(error) or time.monotonic() > deadline:
                    # The cause is left out, since it can quote a header or the endpoint's URL.
                    raise _in_words(error, request) from None
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    call_s3 = sync_wrapper(_call_s3)

    async def _isfile(self, path: str) -> bool:
        """fsspec's takes any fault to mean that the file is gone."""
        with suppress(FileNotFoundError):
            return (await self._info(path))["type"] == "file"
        return False

    def put_whole(self, url: str, data: bytes, mode: str) -> None:
        """Write in one request: not every server holds a multipart upload to its condition."""
        self.pipe_file(url, data, mode=mode, chunksize=LARGEST_PUT)

    def objects(self, url: str) -> Iterator[dict[str, Any]]:
        """List all below a prefix, named from there. `find` is quadratic in the folders."""
        bucket, key, _ = self.split_path(url)
        prefix = f"{key}/" if key else ""
        onward: dict[str, str] = {}
        while True:
            page = self.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **onward)
            for entry in page.get("Contents", ()):
                yield entry | {"Key": entry["Key"].removeprefix(prefix)}
            if not page.get("IsTruncated"):
                return
            onward = {"ContinuationToken": page["NextContinuationToken"]}

    def delete_all(self, urls: list[str]) -> None:
        """`rm` takes names for globs, and passes over the keys that S3 refuses to delete."""
        for some in chunked(map(self.split_path, urls), KEYS_PER_DELETE):
            keys = {"Objects": [{"Key": key} for _, key, _ in some], "Quiet": True}
            answer = self.call_s3("delete_objects", Bucket=some[0][0], Delete=keys)
            for refusal in answer.get("Errors", ()):
                if refusal["Code"] != "NoSuchKey":
                    raise PermissionError(f"S3 did not delete {refusal['Key']} ({refusal['Code']})")


def connect() -> Bucket:
    """Return this process's connection, by the usual AWS settings."""
    return Bucket(
        use_listings_cache=False,  # other processes write too
        max_concurrency=1,  # above 1, s3fs asks for a file's size before each read of it
        config_kwargs={"retries": {"total_max_attempts": 1}, "max_pool_connections": 32},
    )


def _answer(error: Exception) -> tuple[int, str]:
    """Return the HTTP status and S3's code, or 0 if there was no answer."""
    if not isinstance(cause := error.__cause__, boto.ClientError):
        return 0, ""
    status = cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status, cause.response["Error"].get("Code", "")


def _is_passing(error: Exception) -> bool:
    status, code = _answer(error)
    if status:
        return status in PASSING_STATUSES or code in PASSING_CODES
    is_broken_line = isinstance(error, (boto.ConnectionError, *S3_RETRYABLE_ERRORS))
    # botocore reports a header that cannot be sent, as of a key with a line end, as a broken line.
    is_unsendable = isinstance(getattr(error, "kwargs", {}).get("error"), ValueError)
    return is_broken_line and not (is_unsendable or isinstance(error, boto.SSLError))


def _in_words(error: Exception, request: dict[str, Any]) -> Exception:
    """A fault of one file is an OSError. One that all files share is not, so that it ends a run."""
    (status, code), bucket = _answer(error), f"s3://{request.get('Bucket', '')}"
    cause = code or type(error).__name__
    if _is_passing(error):
        return StorageError(
            f"{bucket} did not answer for {PATIENCE:.0f} s ({cause}): check the server and "
            "AWS_ENDPOINT_URL, and run again"
        )
    if code == "NoSuchBucket":
        return BadValueError(f"there is no bucket {bucket}: check its name, or create it")
    if status == 412 and "IfNoneMatch" in request:  # each server words a lost race its own way
        return FileExistsError(cause)
    if status in (401, 403) or code in CREDENTIAL_CODES:
        return PermissionError(
            f"S3 refused access ({cause}): check the AWS credentials, and what they may do"
        )
    if status:
        return error
    if isinstance(error, CREDENTIAL_ERRORS):
        return StorageError(
            f"there are no usable AWS credentials for {bucket}: set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
        )
    return StorageError(
        f"{bucket} cannot be reached ({cause}): check its name and the AWS settings"
    )
