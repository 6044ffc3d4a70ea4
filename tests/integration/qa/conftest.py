from tests.support.qa_fixtures import configure, engine, trino  # noqa: F401
