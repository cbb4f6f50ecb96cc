"""A store's failures in our own words. The libraries' quote its answers, which can hold keys and tokens."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from scorehouse.jobs.errors import ScorehouseError, UsageError

_KEYS = (
    "InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|ExpiredToken|AuthenticationFailed|401 Unauthorized"
)
_FORBIDDEN = "AccessDenied|403 Forbidden|AuthorizationPermissionMismatch|lacked the necessary privileges"
_NO_BUCKET = "NoSuchBucket|ContainerNotFound|bucket does not exist"
_REGION = "PermanentRedirect|AuthorizationHeaderMalformed|incorrectly configured region"
_NO_TOKEN = r"latest/api/token|computeMetadata|oauth2/(v2\.0/)?token|loading credentials"
_UNREACHABLE = (
    r"error sending request|HTTP error|timed out|onnection (refused|reset|closed)|status code: (5\d\d|429)"
)


class StoreError(ScorehouseError):
    """A request to an object store failed."""


class StoreRefusal(StoreError, UsageError):
    """The URL or the credentials are wrong, so trying again will not help."""


class Forbidden(StoreRefusal):
    """The credentials do not allow this, as when a reader's would write."""


class Conflict(StoreError):
    """A conditional request found that another writer had come first."""


@contextmanager
def explained(url: object) -> Iterator[None]:
    """Around a call to obstore or delta-rs. A missing object is a FileNotFoundError, as on a disk."""
    try:
        yield
    except ScorehouseError:
        raise
    except Exception as error:
        raise _explain(error, str(url)) from None


def _explain(error: Exception, url: str) -> Exception:
    said, kind = str(error), type(error).__name__
    if re.search(_NO_BUCKET, said):
        return StoreRefusal(f"The bucket of {url} does not exist{_at(url)}. Create it, or fix the URL.")
    if kind in ("AlreadyExistsError", "PreconditionError") or "409 Conflict" in said:
        return Conflict(f"{url} was changed by another writer meanwhile.")
    if re.search(_NO_TOKEN, said):
        return StoreError(
            f"No credentials for {url} are in the environment, and the machine's role gave none."
        )
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(2, "No such object", url)
    if found := re.search(_KEYS, said):
        return StoreRefusal(
            f"The store{_at(url)} does not accept the credentials for {url} ({found[0]}). "
            "Check the key and its secret in the environment."
        )
    if re.search(_FORBIDDEN, said):
        return Forbidden(
            f"The store{_at(url)} denies access to {url}. Check the credentials and their rights."
        )
    if re.search(_REGION, said):
        return StoreRefusal(f"The bucket of {url} is in another region. Set AWS_REGION to its own.")
    if re.search(_UNREACHABLE, said):
        return StoreError(f"The store{_at(url)} is down or out of reach: {url} failed, in spite of retries.")
    answer = re.search(r"<Code>(\w+)</Code>|status code: (\d+)", said)
    cause = (answer[1] or f"HTTP {answer[2]}") if answer else _without_secrets(said)
    return StoreError(f"{url} could not be read or written ({kind}: {cause}).")


def _at(url: str) -> str:
    """The endpoint's host, where it is not the cloud's own."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
    host = re.split(r"[/?]", endpoint.rpartition("@")[2].rpartition("//")[2])[0]
    return f" at {host}" if host and url.startswith("s3") else ""


def _without_secrets(said: str) -> str:
    line = re.sub(r"https?://\S+|<.*", "...", said.strip().partition("\n")[0])
    for name, value in os.environ.items():
        if len(value) > 3 and re.match(r"(AWS|AZURE|GOOGLE)_.*(KEY|SECRET|TOKEN)", name):
            line = line.replace(value, "...")
    return line[:300]
