"""Results as JSON values: money and rates become decimal strings, never floats."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel


def jsonable(value: Any) -> Any:
    match value:
        case Decimal():
            return format(value, "f")
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
        case float() if not isfinite(value):
            return str(value)
        case date() | time() | timedelta() | bytes() | UUID() | Path():
            return str(value)
        case BaseModel():
            return jsonable(value.model_dump())
        case Mapping():
            return {key: jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
    return jsonable(asdict(value)) if is_dataclass(value) and not isinstance(value, type) else value


def json_text(value: Any) -> str:
    return json.dumps(jsonable(value), indent=2) + "\n"
