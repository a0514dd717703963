"""S3 through s3fs. Hooks on botocore's events retry transient faults and explain lasting ones."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from aiobotocore.session import AioSession
from botocore import exceptions as boto
from more_itertools import chunked
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem  # type: ignore[import-untyped]

from framesift.errors import BadValueError, StorageError

PATIENCE = 30.0  # seconds for which one request is retried
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
TRANSIENT_CODES = {"ConditionalRequestConflict", "OperationAborted", "RequestTimeout"}
CREDENTIAL_CODES = {"AuthorizationHeaderMalformed", "ExpiredToken", "InvalidToken"}
LARGEST_PUT = 5 * 2**30
KEYS_PER_DELETE = 1000


class Bucket(S3FileSystem):  # type: ignore[misc]
    """A connection by the usual AWS settings. fsspec keeps one for each process."""

    retries = 3  # s3fs's own, for a body that is cut off, which botocore does not retry

    def __init__(self) -> None:
        session = AioSession()
        session.register("before-parameter-build.s3", _start_clock)
        session.register("needs-retry.s3", _pause)
        session.register("after-call.s3", _explain_status)
        session.register("after-call-error.s3", _explain_exception)
        super().__init__(
            session=session,
            use_listings_cache=False,  # other processes write too
            max_concurrency=1,  # above 1, s3fs asks for a file's size before each read of it
            config_kwargs={"retries": {"total_max_attempts": 1}, "max_pool_connections": 32},
        )
        try:
            self.connect()
        except (boto.BotoCoreError, ValueError) as error:
            raise _bad_settings("S3", error) from None

    def isfile(self, path: str) -> bool:
        """fsspec's takes any fault to mean that the file is gone."""
        with suppress(FileNotFoundError):
            return self.info(path)["type"] == "file"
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


def _start_clock(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context.update(url=f"s3://{params.get('Bucket', '')}", give_up=time.monotonic() + PATIENCE)


def _pause(
    response: Any, caught_exception: Any, attempts: int, request_dict: dict[str, Any], **_: Any
) -> float | None:
    """Return the seconds to wait before a retry, or None for no retry.

    botocore's own modes count attempts and not seconds, and never retry a conditional conflict.
    """
    if response:
        cause = response[1].get("Error", {}).get("Code") or str(response[0].status_code)
        is_transient = response[0].status_code in TRANSIENT_STATUSES or cause in TRANSIENT_CODES
    else:
        cause, is_transient = type(caught_exception).__name__, _is_transient(caught_exception)
    if not is_transient:
        return None
    if time.monotonic() > request_dict["context"]["give_up"]:
        raise StorageError(
            f"{request_dict['context']['url']} did not answer for {PATIENCE:.0f} s ({cause}): "
            "check the server and AWS_ENDPOINT_URL, and run again"
        )
    return min(FIRST_PAUSE * 2 ** (attempts - 1), LONGEST_PAUSE) * random.uniform(0.5, 1)


def _is_transient(error: Exception) -> bool:
    is_disconnect = isinstance(error, (boto.ConnectionError, *S3_RETRYABLE_ERRORS))
    # botocore reports a header that cannot be sent, such as a key with a newline, as a disconnect.
    is_unsendable = isinstance(getattr(error, "kwargs", {}).get("error"), ValueError)
    return is_disconnect and not (is_unsendable or isinstance(error, boto.SSLError))


def _explain_status(
    http_response: Any, parsed: dict[str, Any], model: Any, context: dict[str, Any], **_: Any
) -> None:
    """A fault of one file is an OSError. One that all files share is not, so that it ends a run."""
    status, code = http_response.status_code, parsed.get("Error", {}).get("Code")
    if code == "NoSuchBucket":
        raise BadValueError(f"there is no bucket {context['url']}: check its name, or create it")
    if status == 412 and model.name == "PutObject":  # servers differ in the code for a lost race
        raise FileExistsError(code)
    if status in (401, 403) or code in CREDENTIAL_CODES:
        raise PermissionError(
            f"S3 refused access ({code}): check the AWS credentials, and what they may do"
        )


def _explain_exception(exception: Exception, context: dict[str, Any], **_: Any) -> None:
    can_retry = _is_transient(exception) and time.monotonic() < context["give_up"]
    if not (can_retry or isinstance(exception, StorageError)):
        raise _bad_settings(context["url"], exception) from None


def _bad_settings(url: str, error: Exception) -> StorageError:
    """The error's own text is left out, since it can quote a key or the endpoint's password."""
    return StorageError(
        f"{url} cannot be reached ({type(error).__name__}): check AWS_ENDPOINT_URL, and "
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE"
    )
