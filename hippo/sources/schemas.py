"""The Parquet files that `read_files` writes, by name."""

import pyarrow as pa

DECIMAL = pa.decimal128(20, 6)
MOMENT = pa.timestamp("us", "UTC")

_PLACE = {"file_id": pa.int32(), "position": pa.int32(), "line": pa.int32()}
_COLUMNS = {
    "claims": {
        "id": pa.uuid(),
        "feed": pa.string(),
        "npi": pa.string(),
        "ndc": pa.string(),
        "price": DECIMAL,
        "quantity": DECIMAL,
        "timestamp": MOMENT,
        "attributes": pa.string(),
        "partner_id": pa.string(),
        "match_key": pa.uuid(),
        "ordered_at": MOMENT,
    },
    "reverts": {
        "id": pa.uuid(),
        "feed": pa.string(),
        "claim_id": pa.uuid(),
        "timestamp": MOMENT,
        "partner_id": pa.string(),
        "match_key": pa.uuid(),
        "amount": DECIMAL,
    },
    "pharmacies": {"npi": pa.string(), "chain": pa.string()},
    "nadac": {
        "ndc": pa.string(),
        "per_unit": DECIMAL,
        "effective_date": pa.date32(),
        "as_of_date": pa.date32(),
        "description": pa.string(),
        "pricing_unit": pa.string(),
        "classification": pa.string(),
        "otc": pa.bool_(),
        "generic_per_unit": DECIMAL,
        "generic_effective_date": pa.date32(),
    },
    "invalid": {
        "kind": pa.string(),
        "id": pa.uuid(),
        "reason": pa.string(),
        "field": pa.string(),
        "fields": pa.string(),
        "problems": pa.string(),
        "partner_id": pa.string(),
    },
}
SCHEMAS = {name: pa.schema(_PLACE | columns) for name, columns in _COLUMNS.items()}
