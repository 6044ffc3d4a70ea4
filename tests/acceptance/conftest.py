import pytest

from tests.support.stack import started_stack


@pytest.fixture(scope="session")
def stack():
    with started_stack() as made:
        yield made
