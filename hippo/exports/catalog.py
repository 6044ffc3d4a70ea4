"""`contracts/analytics.yaml`, as far as exports need it."""

from pydantic import BaseModel

from hippo import contracts


class Column(BaseModel):
    type: str


class View(BaseModel):
    key: list[str]
    columns: dict[str, Column]


class Catalog(BaseModel):
    version: int
    views: dict[str, View]


CATALOG = Catalog.model_validate(contracts.load("analytics.yaml"))
