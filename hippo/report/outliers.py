"""The prices furthest from their peers'. DuckDB finds them in the pricing CSV, which a view would compute anew."""

from hippo.db.connection import transaction
from hippo.db.statements import Row, Statements
from hippo.exports.queries import query_csv
from hippo.exports.tables import local_csv
from hippo.settings import Settings

SQL = Statements(__file__)
OUTLIER_FACTOR = 2
_MOST_OUTLIERS = 8


def price_outliers(settings: Settings, revision: int) -> list[Row]:
    with local_csv(settings, revision, "ndc_pricing") as path:
        rows = query_csv("ndc_pricing", path, SQL.compose("outliers", factor=OUTLIER_FACTOR, most=_MOST_OUTLIERS))
    with transaction(settings, revision=revision) as db:  # the CSV has them guarded against formulas
        chains = {row["npi"]: row["chain"] for row in SQL.all(db, "chains", npis=[row["npi"] for row in rows])}
        names = {row["ndc"]: row["description"] for row in SQL.all(db, "names", ndcs=[row["ndc"] for row in rows])}
    return [row | {"chain": chains[row["npi"]], "description": names.get(row["ndc"])} for row in rows]
