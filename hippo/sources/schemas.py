"""The Parquet files that `read_files` writes, by name."""

import pyarrow as pa

from hippo.model import RECONCILED, RECORD

DECIMAL = pa.decimal128(20, 6)
MOMENT = pa.timestamp("us", "UTC")

ARROW_TYPES = {
    "integer": pa.int32(),
    "boolean": pa.bool_(),
    "uuid": pa.uuid(),
    "text": pa.string(),
    "json": pa.string(),
    "money": DECIMAL,
    "decimal": DECIMAL,
    "date": pa.date32(),
    "timestamp": MOMENT,
}

_PLACE = {"file_id": pa.int32(), "position": pa.int32(), "line": pa.int32()}
_RECORD = {column.name: ARROW_TYPES[column.type] for column in RECORD}
_RECONCILED = {column.name: ARROW_TYPES[column.type] for column in RECONCILED}
_COLUMNS = {
    "claims": _RECORD,
    "reverts": _RECORD,
    "ignored": _RECONCILED,
    "pharmacies": {
        "npi": pa.string(),
        "chain": pa.string(),
        "effective_from": pa.date32(),
        "effective_to": pa.date32(),
    },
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
        **_RECONCILED,
    },
}
SCHEMAS = {name: pa.schema(_PLACE | columns) for name, columns in _COLUMNS.items()}
