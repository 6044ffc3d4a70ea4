import pytest

from tests.support.qa_builds import OnParquet
from tests.support.qa_fixtures import configure  # noqa: F401


@pytest.fixture
def qa(tmp_path):
    return OnParquet(tmp_path)
