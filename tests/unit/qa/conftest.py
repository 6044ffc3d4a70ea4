import pytest

from tests.support.qa_builds import OnParquet


@pytest.fixture
def qa(tmp_path):
    return OnParquet(tmp_path)
