from tests.support.qa_fixtures import configure  # noqa: F401
