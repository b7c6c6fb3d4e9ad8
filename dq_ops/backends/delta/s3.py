"""One login to S3 for both clients: deltalake reads the log and writes, and fsspec reads the rows."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

ENCRYPTION = {"ServerSideEncryption": "aws_server_side_encryption", "SSEKMSKeyId": "aws_sse_kms_key_id"}
FSSPEC_NAMES = {
    "access_key_id": "key",
    "secret_access_key": "secret",
    "session_token": "token",
    "token": "token",
    "endpoint": "endpoint_url",
    "endpoint_url": "endpoint_url",
    "profile": "profile",
}


def for_deltalake(store: Any, root: str) -> dict[str, str]:
    """What an S3FileSystem has worked out, from its arguments, an Airflow Connection, a profile or a role."""
    client = store.s3
    options = {"aws_region": _region(store, root)}
    endpoint = client.meta.endpoint_url
    if not endpoint.endswith(".amazonaws.com") or "vpce" in endpoint:
        options["aws_endpoint_url"] = endpoint
        options["aws_allow_http"] = str(endpoint.startswith("http://")).lower()
    options |= {ENCRYPTION[name]: value for name, value in store.s3_additional_kwargs.items() if name in ENCRYPTION}
    if store.anon:
        return {**options, "aws_skip_signature": "true"}
    return {**options, **_keys(store)}


def _region(store: Any, root: str) -> str:
    """Unlike fsspec, deltalake does not follow a redirection to the bucket's own region."""
    with suppress(OSError, KeyError):
        answer = store.call_s3("head_bucket", Bucket=root.partition("/")[0])
        return str(answer["ResponseMetadata"]["HTTPHeaders"]["x-amz-bucket-region"])
    return str(store.s3.meta.region_name)


def _keys(store: Any) -> dict[str, str]:
    from fsspec.asyn import sync

    stated = store.client_kwargs
    key = store.key or stated.get("aws_access_key_id")
    secret = store.secret or stated.get("aws_secret_access_key")
    token = store.token or stated.get("aws_session_token")
    if not key:
        credentials = sync(store.loop, store.session.get_credentials)
        if credentials is None:
            raise PermissionError("there are no credentials for S3")
        key, secret, token = sync(store.loop, credentials.get_frozen_credentials)[:3]
    keys = {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
    return {name: value for name, value in keys.items() if value}


def for_fsspec(options: Mapping[str, str]) -> dict[str, Any]:
    """From a DeltaTable's `storage_options`."""
    given = {name.lower().removeprefix("aws_"): value for name, value in options.items()}
    found: dict[str, Any] = {FSSPEC_NAMES[name]: value for name, value in given.items() if name in FSSPEC_NAMES}
    if "region" in given:
        found["client_kwargs"] = {"region_name": given["region"]}
    if given.get("skip_signature", "").lower() == "true":
        found["anon"] = True
    return found
