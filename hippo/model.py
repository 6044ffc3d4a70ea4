"""The fields of a record, which is one valid row of a claim or revert file.

The keys of a feed file, the staged Parquet files, what makes two rows equal, and the column lists of publication all
follow from these lists. `ledger.records` in `db/schema.sql` has a column for each entry.
"""

from typing import Literal, NamedTuple

Type = Literal["integer", "boolean", "uuid", "text", "json", "money", "decimal", "date", "timestamp"]


class Column(NamedTuple):
    name: str
    type: Type
    description: str = ""


# A feed may map these under `fields`. Adjustments add up those of the type `money`, and `reconcile` can total them.
OPTIONAL_FIELDS = (
    Column("plan_paid", "money", "The plan's share of the price."),
    Column("patient_paid", "money", "The patient's share of the price."),
    Column("paid_date", "date", "The day on which the row was paid. By default the date of `order`."),
)

# Two rows are the same record when they agree in all of these.
CONTENT = (
    Column("kind", "text"),  # claims or reverts
    Column("id", "uuid"),
    Column("feed", "text"),
    Column("npi", "text"),
    Column("ndc", "text"),
    Column("price", "money"),  # negative for a reversal
    Column("quantity", "decimal"),
    Column("timestamp", "timestamp"),
    Column("claim_date", "date"),
    Column("attributes", "json"),
    Column("action", "text"),  # of a revert: reversal, adjustment, or negative where its amount decides
    Column("claim_id", "uuid"),  # the claim that a revert names
    Column("match_key", "uuid"),  # or what it shares with its claim
    Column("netting", "text"),  # the rules for the rows that share a match key: see ledger/core/netting.py
    Column("ordered_at", "timestamp"),
    Column("sequence", "text"),  # an `order` that is not a single time, as text that sorts the same way
    *OPTIONAL_FIELDS,
)

# Where the record first came.
ORIGIN = (
    Column("file_id", "integer"),
    Column("position", "integer"),
    Column("line", "integer"),
    Column("partner_id", "text"),
)

RECORD = (*ORIGIN, *CONTENT)
MONEY = tuple(column.name for column in CONTENT if column.type == "money")
# What an invalid or an ignored row is reconciled by, as far as it can be read.
RECONCILED = tuple(column for column in CONTENT if column.name in (*MONEY, "claim_date", "paid_date"))

# What publication makes of a record. `db/schema.sql` describes each.
STATE = (
    Column("outcome", "text"),
    Column("listed", "boolean"),
    Column("reversed_at", "timestamp"),
    Column("replaced_by", "uuid"),
    Column("replaced_on", "date"),
    Column("target_id", "uuid"),
    Column("target_date", "date"),
    Column("target", "text"),
    Column("before_claim", "boolean"),
    Column("repeat", "boolean"),
    *(Column(f"net_{name}", "money") for name in MONEY),
)


def names(columns: tuple[Column, ...]) -> list[str]:
    return [column.name for column in columns]
