"""Fixtures of the QA tests."""

import json

import pytest


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Sets HIPPO_QA_CONFIG to a file with this text, or with these parts."""

    def write(text=None, **parts):
        (tmp_path / "qa.yaml").write_text(json.dumps(parts) if text is None else text)
        monkeypatch.setenv("HIPPO_QA_CONFIG", str(tmp_path / "qa.yaml"))

    return write
