import ssl
import threading
from datetime import UTC, datetime, timedelta

import boto3
import pytest

from hippo.errors import ConfigError, TransientError
from hippo.storage import open_store
from tests.support.proxies import s3_proxy


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ("400 ExpiredToken", TransientError, "again"),
        ("400 ThrottlingException", TransientError, "again"),
        ("400 KMS.ThrottlingException", TransientError, "again"),
        ("403 AccessDenied", ConfigError, "KMS key"),
    ],
)
def test_an_answer_says_whether_to_retry(s3_url, s3_endpoint, monkeypatch, answer, error, words):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with s3_proxy(s3_endpoint, lambda _: answer) as endpoint, pytest.raises(error, match=words):
        open_store(s3_url, {"endpoint_url": endpoint}).read("a.json")


def test_an_archived_object_must_be_restored(s3_url):
    boto3.Session().client("s3").put_object(Bucket=s3_url[5:], Key="a.json", Body=b"[]", StorageClass="GLACIER")

    with pytest.raises(ConfigError, match="Restore it"):
        open_store(s3_url).read("a.json")


def test_a_tls_error_in_mid_body_is_transient(s3_url, monkeypatch):
    store, reader = open_store(s3_url), threading.current_thread()
    store.write("a.json", b"[]")

    def garbled(*_):
        assert threading.current_thread() is reader
        raise ssl.SSLError("decryption failed or bad record mac")

    with pytest.raises(TransientError), store.open("a.json") as body:
        monkeypatch.setattr("http.client.HTTPResponse.read", garbled)
        body.read(1)


def test_a_role_is_assumed_again_before_its_credentials_expire(s3_url, s3_endpoint, monkeypatch):
    requests = []
    with s3_proxy(s3_endpoint, requests.append) as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        options = {"assume_role": {"RoleArn": f"arn:aws:iam::123456789012:role/{s3_url[5:]}"}}
        store = open_store(s3_url, options)
        store.write("a.json", b"[]")
        assert open_store(s3_url, options).read("a.json") == b"[]"
        assert requests.count("POST /") == 1

        # Moto's credentials last an hour.
        later = datetime.now(UTC) + timedelta(minutes=59)
        monkeypatch.setattr(store.client._get_credentials(), "_time_fetcher", lambda: later)
        monkeypatch.setattr("botocore.credentials._local_now", lambda: later)
        assert store.read("a.json") == b"[]"
        assert requests.count("POST /") == 2
