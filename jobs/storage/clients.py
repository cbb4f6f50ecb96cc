"""A bucket's client, set up from this process's environment. So no credential is ever stored or sent to a task."""

import os
import re
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.storage.failures import StoreRefusal, explained

RETRY_VARIABLE = "SCOREHOUSE_STORE_RETRY_SECONDS"
_RETRY_SECONDS, _RETRIES, _FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 30, 20, 100, 5000
_SETTINGS = ("AWS_", "AZURE_", "GOOGLE_", RETRY_VARIABLE)
_AWS_SOURCES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SKIP_SIGNATURE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)
_SENT = re.compile(r"(AWS|AZURE)_\w*(KEY|KEY_ID|TOKEN|SECRET|REGION|ACCOUNT_NAME)")
_ENDPOINT_NAME = re.compile(r"AWS_ENDPOINT(_URL(_S3)?)?|AZURE_(STORAGE_)?ENDPOINT")
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?(/[\w./%~-]*)?", re.ASCII)
Environment = tuple[tuple[str, str], ...]


def client_of(bucket: str) -> Any:
    """obstore's store for a URL such as `s3://name`."""
    return _client(bucket, _environment())


def delta_options(bucket: str) -> dict[str, str]:
    """The `storage_options` with which delta-rs reaches a bucket in the same way. They may hold credentials."""
    client_of(bucket)
    options = {
        **_connection(bucket),
        "max_retries": str(_RETRIES),
        "retry_timeout": f"{_retry_seconds()}s",
        "backoff_config.init_backoff": f"{_FIRST_PAUSE_MS}ms",
        "backoff_config.max_backoff": f"{_LONGEST_PAUSE_MS}ms",
    }
    if profile := _profile(bucket, _environment()):
        with explained(bucket):
            found = {**profile.config, **profile(), "expires_at": None}
        options |= {f"aws_{name}": value for name, value in found.items() if value}
    return options


def _environment() -> Environment:
    return tuple((name, os.environ[name]) for name in os.environ if name.startswith(_SETTINGS))


def _retry_seconds() -> int:
    if not (given := os.environ.get(RETRY_VARIABLE, str(_RETRY_SECONDS))).isdecimal():
        raise UsageError(f"{RETRY_VARIABLE} must be a whole number of seconds, not {given!r}.")
    return int(given)


def _connection(bucket: str) -> dict[str, str]:
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
    plain = bucket.startswith("s3") and endpoint.startswith("http://")
    return {"timeout": "120s", "connect_timeout": "5s", **({"allow_http": "true"} if plain else {})}


def _require_well_formed(bucket: str, environment: Environment) -> None:
    """The libraries panic on what cannot go in a request. A value may be a secret, so only its name is given."""
    own = {"s": "AWS_", "a": "AZURE_", "g": "GOOGLE_"}[bucket[0]]
    for name, value in (each for each in environment if each[0].startswith(own)):
        if not (is_endpoint := _ENDPOINT_NAME.fullmatch(name)) and not _SENT.fullmatch(name):
            continue
        if not value.isprintable() or value != value.strip():
            raise StoreRefusal(
                f"{name} holds a line break or another control character, or has a space at one end. "
                "A file with Windows line endings can cause this."
            )
        if is_endpoint and not ((url := _ENDPOINT.fullmatch(value)) and int(url["port"] or 0) < 1 << 16):
            raise StoreRefusal(
                f"{name} must be a URL such as https://host or http://host:8333, or not be set."
            )
        if name.endswith("REGION") and not re.fullmatch(r"[\w.-]*", value, re.ASCII):
            raise StoreRefusal(f"{name} must be a region's name, such as eu-west-1.")


@lru_cache(32)
def _client(bucket: str, environment: Environment) -> Any:
    if not find_spec("obstore") or not find_spec("deltalake"):
        raise UsageError(
            f"{bucket} needs the extra `stores`: pip install '.[stores]' in Scorehouse's folder."
        )
    _require_well_formed(bucket, environment)
    from obstore.store import from_url

    retries = {
        "max_retries": _RETRIES,
        "retry_timeout": timedelta(seconds=_retry_seconds()),
        "backoff": {
            "init_backoff": timedelta(milliseconds=_FIRST_PAUSE_MS),
            "max_backoff": timedelta(milliseconds=_LONGEST_PAUSE_MS),
            "base": 2,
        },
    }
    options: dict[str, Any] = {"client_options": _connection(bucket), "retry_config": retries}
    with explained(bucket):
        return from_url(bucket, credential_provider=_profile(bucket, environment), **options)


@lru_cache(32)
def _profile(bucket: str, environment: Environment) -> Any:
    """Credentials from AWS's shared files, if the environment names no others. obstore does not read those."""
    given = {name: value for name, value in environment if value}
    if not bucket.startswith("s3"):
        return None
    if ("AWS_ACCESS_KEY_ID" in given) != ("AWS_SECRET_ACCESS_KEY" in given):
        raise StoreRefusal(
            f"{bucket} needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and one is not set."
        )
    if any(name in given for name in _AWS_SOURCES):
        return None
    files = (
        given.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        given.get("AWS_CONFIG_FILE", "~/.aws/config"),
    )
    if "AWS_PROFILE" in given or any(Path(file).expanduser().exists() for file in files):
        from boto3 import Session
        from botocore.exceptions import ProfileNotFound
        from obstore.auth.boto3 import Boto3CredentialProvider

        with explained(bucket):
            try:
                if (session := Session()).get_credentials():
                    return Boto3CredentialProvider(session)
            except ProfileNotFound:
                raise StoreRefusal(
                    f"AWS_PROFILE names a profile that is not in {' or '.join(files)}."
                ) from None
    # obstore would ask the machine's metadata service even so.
    if given.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise StoreRefusal(
            f"There are no credentials for {bucket}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        )
    return None
