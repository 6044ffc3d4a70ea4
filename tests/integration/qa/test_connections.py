"""Connections, against a stand-in for Trino's HTTPS front door."""

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from airflow_dags import qa_connection
from hippo.errors import ConfigError, TransientError
from qa.connections import Connection, connections_from, find_connection, from_url
from qa.tables.trino import open_trino

BASIC = f"Basic {b64encode(b'qa:secret').decode()}"


class FrontDoor(BaseHTTPRequestHandler):
    """Answers a query with the credentials that came with it, or with the failure that the query names."""

    def do_POST(self):
        query = self.rfile.read(int(self.headers["Content-Length"])).decode()
        answer = {"id": "q1", "infoUri": "", "stats": {}}
        if ":" in query:
            answer["error"] = dict(zip(("errorType", "errorName"), query.split(":"), strict=True), message="secret")
        else:
            text = {"rawType": "varchar", "arguments": [{"kind": "LONG", "value": 99}]}
            answer["columns"] = [{"name": "seen", "type": "varchar", "typeSignature": text}]
            answer["data"] = [[self.headers["Authorization"]]]
        self.send_response(int(query) if query.isdigit() else 200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    certificate = tmp_path_factory.mktemp("tls") / "server.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", certificate.with_suffix(".key")]
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with HTTPServer(("127.0.0.1", 0), FrontDoor) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(port=server.server_port, certificate=str(certificate))
        server.shutdown()


@pytest.fixture(autouse=True)
def no_other_authorities(monkeypatch):
    # `requests` lets these override a session's own certificates.
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def from_airflow(monkeypatch):
    def convert(conn_type="trino", port=None, password=None, **extra):
        stored = SimpleNamespace(
            conn_type=conn_type,
            host="127.0.0.1",
            port=port,
            login="qa",
            password=password,
            schema="db",
            extra_dejson=extra,
        )
        monkeypatch.setattr(qa_connection.BaseHook, "get_connection", lambda name: stored)
        return qa_connection.airflow_connection("warehouse")

    return convert


def ask(connection, query="hello"):
    with open_trino(connection, ["table"]) as table:
        return table.fetch(query)[0]["seen"]


def url(door):
    return f'trino://qa:secret@127.0.0.1:{door.port}?verify="{door.certificate}"'


def test_a_url_with_a_password_uses_tls_on_any_port(door):
    connection = from_url("warehouse", url(door))

    assert ask(connection) == BASIC
    assert "secret" not in repr(connection)


@pytest.mark.parametrize(
    ("stored", "header"),
    [({"password": "secret"}, BASIC), ({"auth": "jwt", "jwt__token": "token"}, "Bearer token"), ({}, None)],
)
def test_an_airflow_connection_s_tls_and_login_are_honoured(door, from_airflow, stored, header):
    assert ask(from_airflow(port=door.port, protocol="https", verify=door.certificate, **stored)) == header


@pytest.mark.parametrize(
    ("stored", "engine"),
    [({"port": 8443}, "trino"), ({"port": 5432}, "postgresql"), ({"engine": "postgres"}, "postgresql")],
)
def test_a_generic_airflow_connection_is_to_trino_unless_it_says_otherwise(from_airflow, stored, engine):
    assert from_airflow("generic", **stored).engine == engine


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_an_unknown_certificate_is_refused_unless_the_connection_says_otherwise(door, from_airflow):
    with pytest.raises(ConfigError, match="TLS"):
        ask(from_airflow(port=door.port, password="secret"))

    assert ask(from_airflow(port=door.port, password="secret", verify="false")) == BASIC


def test_a_password_is_never_sent_in_clear(door, from_airflow):
    with pytest.raises(ConfigError, match="need HTTPS"):
        ask(from_airflow(port=door.port, password="secret", protocol="http"))


def test_an_airflow_postgres_connection_keeps_its_tls_options(from_airflow):
    options = from_airflow("postgres", password="secret", sslmode="verify-full", cursor="dictcursor").options

    assert options == {
        "host": "127.0.0.1",
        "user": "qa",
        "password": "secret",
        "dbname": "db",
        "sslmode": "verify-full",
    }


@pytest.mark.parametrize("stored", [{"conn_type": "mysql"}, {"auth": "other"}, {"auth": "certs"}])
def test_an_airflow_connection_that_can_t_be_honoured_is_refused(from_airflow, stored):
    with pytest.raises(ConfigError, match="warehouse"):
        from_airflow(**stored)


@pytest.mark.parametrize(
    ("failure", "error"),
    [
        ("INTERNAL_ERROR:SERVER_STARTING_UP", TransientError),
        ("INTERNAL_ERROR:NO_NODES_AVAILABLE", TransientError),
        ("INSUFFICIENT_RESOURCES:QUERY_QUEUE_FULL", TransientError),
        ("503", TransientError),
        ("INSUFFICIENT_RESOURCES:EXCEEDED_TIME_LIMIT", ConfigError),
        ("USER_ERROR:PERMISSION_DENIED", ConfigError),
        ("401", ConfigError),
        ("400", ConfigError),
        ("404", TransientError),
        ("408", TransientError),
        ("410", TransientError),
    ],
)
def test_only_a_passing_failure_is_retried(door, failure, error):
    with pytest.raises(error) as raised:
        ask(from_url("warehouse", url(door)), failure)

    assert "secret" not in str(raised.value)
    assert ("login" in str(raised.value)) == (failure == "401")


def test_the_environment_comes_before_an_orchestrator(monkeypatch):
    with connections_from(lambda name: Connection(name, "trino", {})):
        assert find_connection("my-db").engine == "trino"
        monkeypatch.setenv("HIPPO_CONN_MY_DB", "postgresql://host/db")
        assert find_connection("my-db").engine == "postgresql"

    with pytest.raises(ConfigError, match="HIPPO_CONN_OTHER"):
        find_connection("other")


@pytest.mark.parametrize("wrong", ["secret", "mysql://qa:secret@host", "trino://qa:secret@host:port"])
def test_a_wrong_url_is_not_quoted(wrong):
    with pytest.raises(ConfigError) as raised:
        from_url("warehouse", wrong)

    assert "secret" not in str(raised.value)
