"""The rates of each network's lowest `roid`s. They are kept with the results, so they outlive the build's tables."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from hippo.storage import Store


class NetworkRates(BaseModel):
    column: str
    payer_id: str | None
    network_id: str | None
    roids: list[str]
    rates: list[float]


class Sample(BaseModel):
    networks: list[NetworkRates]


def write_sample(store: Store, folder: str, checkpoint: str, sample: Sample | None) -> None:
    """With none, an empty one replaces an earlier attempt's."""
    store.write(_key(folder, checkpoint), (sample or Sample(networks=[])).model_dump_json().encode())


def read_sample(store: Store, folder: str, checkpoint: str) -> Sample | None:
    with suppress(ValidationError):
        return Sample.model_validate_json(store.read(_key(folder, checkpoint)) or b"")
    return None


def _key(folder: str, checkpoint: str) -> str:
    return f"{folder}/data/{checkpoint}_sample.json"
