"""Pharmacies that stand out: against their own past in reversals, and against their peers in price."""

from fractions import Fraction

from hippo.db.engine import EngineStatements
from hippo.db.statements import Statements
from hippo.pages.formats import percent
from qa.claims.revision import Revision
from qa.results import Result, Row, Section, column
from qa.subject import NotChecked
from qa.wording import counted, listed, portion, share

SQL, COMPUTED = Statements(__file__), EngineStatements(__file__)
_OUTLIERS_LISTED = 1_000


def check_reversals(revision: Revision, result: Result) -> None:
    thresholds = revision.config.claims_thresholds
    least, most = thresholds.reversal_min_claims, thresholds.reversal_rate_rise
    result.rules.append(
        f"reversal_rate_rise: a pharmacy's reversal rate, in its latest month with {least:,} claims, "
        f"is more than {most:%} of claims above that of its earlier months."
    )
    rows = sorted(COMPUTED.all(revision.lake.engine, "reversals", min_claims=least), key=_rise, reverse=True)
    if not rows:
        raise NotChecked(f"Not compared with past reversals: no pharmacy has {least:,} claims in and before a month.")
    for row in rows:
        row["rate"] = share(row["reversed"], row["claims"])
        row["past_rate"] = share(row["past_reversed"], row["past_claims"])
    if risen := [row for row in rows if _rise(row) > Fraction(most)]:
        segments = [
            revision.segment(
                {"npi": row["npi"]}, f"{percent(row['past_rate'])} to {percent(row['rate'])} in {row['month']}"
            )
            for row in risen
        ]
        query = revision.query(
            SQL.compose("rows_of_reversals", months=[f"{row['npi']} {row['month']}" for row in risen])
        )
        message = f"{counted(len(risen), 'reversal rate')} rose: {listed(segments)}."
        result.flag("reversal_rate_rise", message, segments, query)
    result.sections.append(
        Section(
            name="reversals",
            title="Reversal rate by pharmacy",
            description="The largest rise first.",
            columns=[
                *(column("npi", "key", "NPI"), column("month", "text")),
                *(column("claims", "number"), column("rate", "share")),
                *(column("past_claims", "number"), column("past_rate", "share")),
            ],
            rows=rows,
        )
    )


def _rise(row: Row) -> Fraction:
    return Fraction(row["reversed"], row["claims"]) - Fraction(row["past_reversed"], row["past_claims"])


def check_prices(revision: Revision, result: Result) -> None:
    thresholds = revision.config.claims_thresholds
    ratio, most = thresholds.price_ratio, thresholds.price_outlier_share
    result.rules.append(
        f"price_outlier_share: more than {most:%} of monthly prices are over {ratio} times above or below their peers'."
    )
    rows = COMPUTED.all(revision.lake.engine, "price_outliers", ratio=ratio, most=_OUTLIERS_LISTED)
    prices, outliers = rows[0]["prices"], rows[0]["outliers"]
    if not prices:
        raise NotChecked("Not compared with peers' prices: no pharmacy's price has enough peers.")
    finding = f"{portion(outliers, prices, 'monthly price')} are over {ratio} times from their peers' median"
    if outliers > most * prices:
        query = revision.query(SQL.compose("rows_of_price_outliers", ratio=ratio))
        result.flag("price_outlier_share", f"{finding}, above {most:%}.", query=query)
    result.sections.append(
        Section(
            name="price_outliers",
            title="Price outliers",
            description=f"{finding}." + f" The farthest {_OUTLIERS_LISTED:,}:" * (outliers > _OUTLIERS_LISTED),
            columns=[
                *(column("month", "key"), column("ndc", "key", "NDC"), column("npi", "key", "NPI")),
                *(column("claim_count", "number", "Claims"), column("price_ratio", "decimal")),
            ],
            rows=[row for row in rows if row["npi"]],
            private=True,
        )
    )
