"""Fixtures of the QA tests."""

import json

import pytest

from tests.support import trino_server
from tests.support.qa_builds import OnParquet, OnPostgres, OnTrino

TRINO = [pytest.mark.trino, pytest.mark.xdist_group("trino")]


@pytest.fixture(scope="package")
def trino(tmp_path_factory):
    trino_server.require_installed()
    with trino_server.running_trino(tmp_path_factory.mktemp("trino")) as server:
        yield server


@pytest.fixture(params=["duckdb", "postgresql", pytest.param("trino", marks=TRINO)])
def engine(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        return OnPostgres(tmp_path, request.getfixturevalue("settings").migration_url.get_secret_value(), monkeypatch)
    if request.param == "trino":
        return OnTrino(tmp_path, request.getfixturevalue("trino"), monkeypatch)
    return OnParquet(tmp_path)


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Sets HIPPO_QA_CONFIG to a file with this text, or with these parts."""

    def write(text=None, **parts):
        (tmp_path / "qa.yaml").write_text(json.dumps(parts) if text is None else text)
        monkeypatch.setenv("HIPPO_QA_CONFIG", str(tmp_path / "qa.yaml"))

    return write
