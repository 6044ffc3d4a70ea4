"""A store under an S3 prefix."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

import urllib3
from boto3.exceptions import S3UploadFailedError
from botocore import exceptions as aws
from botocore.config import Config

from hippo.errors import ConfigError, HippoError, TransientError, file_errors
from hippo.storage.base import Store, StoredObject
from hippo.storage.credentials import aws_session

_TRANSIENT_CODES = re.compile(
    "Throttl|SlowDown|TooManyRequests|RequestLimitExceeded|RequestTimeout|OperationAborted|ConditionalRequestConflict"
    "|ExpiredToken|TokenRefreshRequired"  # the next attempt gets new credentials
    "|^404$"  # botocore's code for an answer that was cut off before it said what is missing
)
_CONNECTION_FAILURES = (
    aws.ConnectionError,
    aws.HTTPClientError,
    aws.IncompleteReadError,
    aws.FlexibleChecksumError,
    aws.CredentialRetrievalError,
    urllib3.exceptions.HTTPError,  # botocore lets a TLS error in mid-body through
)


class S3Store(Store):
    def __init__(self, url: str, options: dict[str, Any]) -> None:
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)
        options = dict(options)
        if "config" in options:
            config = config.merge(options["config"])
        with self._errors(""):
            session = aws_session(options.pop("session", {}), options.pop("assume_role", None))
            self.client = session.client("s3", **options | {"config": config})

    def url(self, key: str) -> str:
        return f"s3://{self.bucket}/{self.prefix}{key}"

    @contextmanager
    def open(self, key: str, version: str = "") -> Iterator[IO[bytes]]:
        with self._errors(key):
            try:
                found = self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)
            except self.client.exceptions.NoSuchKey:
                raise KeyError(key) from None
            with closing(found["Body"]) as body:
                if version and found["ETag"] != version:
                    raise KeyError(key)
                yield body

    def list(self, folder: str = "") -> Iterator[StoredObject]:
        # Without the trailing slash, `a` would also match `ab/`.
        prefix = self.prefix + f"{folder.strip('/')}/".lstrip("/")
        with self._errors(folder):
            for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix):
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):
                        yield StoredObject(item["Key"].removeprefix(self.prefix), item["Size"], item["ETag"])

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with file_errors(), tempfile.TemporaryDirectory(prefix="hippo-") as folder:
            yield Path(folder)

    def move_in(self, files: Mapping[str, Path]) -> None:
        for key, source in files.items():
            with self._errors(key):
                self.client.upload_file(str(source), self.bucket, self.prefix + key)
            source.unlink()

    def move_in_folder(self, key: str, folder: Path, marker: str) -> None:
        marker_last = sorted(folder.iterdir(), key=lambda path: path.name == marker)
        self.delete(f"{key}/{marker}")
        self.move_in({f"{key}/{path.name}": path for path in marker_last})

    def create(self, key: str, content: bytes) -> bool:
        with self._errors(key):
            try:
                self.client.put_object(Bucket=self.bucket, Key=self.prefix + key, Body=content, IfNoneMatch="*")
            except aws.ClientError as error:
                if error.response["Error"].get("Code") == "PreconditionFailed":
                    return False
                raise
        return True

    def delete(self, key: str) -> None:
        with self._errors(key):
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    def destroy(self, key: str) -> None:
        """The current version goes last, so that a listing shows the key until nothing is left of it."""
        name = self.prefix + key
        try:
            with self._errors(key):
                pages = self.client.get_paginator("list_object_versions").paginate(Bucket=self.bucket, Prefix=name)
                versions = [it for page in pages for it in page.get("Versions", []) + page.get("DeleteMarkers", [])]
                for version in sorted((it for it in versions if it["Key"] == name), key=lambda it: it["IsLatest"]):
                    self.client.delete_object(Bucket=self.bucket, Key=name, VersionId=version["VersionId"])
        except ConfigError as error:
            raise ConfigError(
                f"Couldn't delete every version of {self.url(key)}. That takes s3:ListBucketVersions and "
                f"s3:DeleteObjectVersion, and no Object Lock. {error}"
            ) from None

    @contextmanager
    def _errors(self, key: str) -> Iterator[None]:
        try:
            yield
        except S3UploadFailedError as error:
            raise self._translate(error.__context__ or error, key) from None
        except (aws.ClientError, aws.BotoCoreError, urllib3.exceptions.HTTPError) as error:
            raise self._translate(error, key) from None

    def _translate(self, error: BaseException, key: str) -> HippoError:
        cause, transient = type(error).__name__, isinstance(error, _CONNECTION_FAILURES)
        if isinstance(error, aws.ClientError):
            cause, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"]["HTTPStatusCode"]
            transient = status >= 500 or status == 429 or bool(_TRANSIENT_CODES.search(cause or ""))
        if cause == "InvalidObjectState":
            return ConfigError(f"{self.url(key)} is archived in Glacier. Restore it, then run the command again.")
        if isinstance(error, aws.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            return ConfigError(f"The certificate for {self.url(key)} isn't trusted. Check AWS_CA_BUNDLE.")
        if transient:
            return TransientError(f"S3 failed on {self.url(key)} ({cause}). Run the command again.")
        return ConfigError(
            f"S3 refused {self.url(key)} ({cause}). "
            "Check the bucket, the credentials, and their rights to it and to its KMS key."
        )
