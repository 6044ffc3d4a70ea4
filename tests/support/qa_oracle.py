"""Every figure and flag of a checkpoint, from rows, in plain Python. It imports nothing from the product."""

import math
from collections import Counter

PROVIDER_TYPES = ["Hospital", "ASC", "Physician Group", "Laboratory", "Imaging", "Dialysis", "DME", "Urgent Care"]
HOSPITALS = ["Short Term Acute Care Hospital", "Critical Access Hospital", "Childrens Hospital"]
TYPE_VALUES = [*PROVIDER_TYPES, *HOSPITALS, "Imaging Center", "PhysicianGroup"]
RATED = ["payer_negotiated_rate", "hospital_fee_schedule_dollar", "hospital_case_rate_dollar"]
RAW_FAMILIES = {
    "hospital_raw": [*RATED[1:], "hospital_per_diem_rate", "hospital_pct_of_total_billed_charges_pct"],
    "payer_raw": ["payer_negotiated_rate", "payer_fee_schedule_rate", "payer_percentage_rate"],
    "nontransformed": [*RATED, "payer_fee_schedule_rate"],
}
FAMILIES = RAW_FAMILIES | {
    "hospital_transformation": ["hospital_perc_of_total_billed_charges_gc_hosp_perc_to_dol"],
    "payer_transformation": ["payer_gc_hosp_perc_to_dol"],
    "derived_imputation": ["imputed_rate"],
    "cstm_imputation": ["cstm_negotiated_rate", "cstm_percentage_rate", "cstm_per_diem_rate"],
}
SCORE = "canonical_rate_score"


def expected(checkpoint, rows, payers=()):
    """({section: {segment: {figure: value}}}, flag codes). A section's total has the segment ()."""
    if checkpoint == "rate_object_space":
        figures, flags = _spine(rows), set()
    elif checkpoint in ("int_combined_raw", "int_combined_brit"):
        figures, flags = _rates(rows, RAW_FAMILIES if checkpoint.endswith("raw") else FAMILIES)
    else:
        figures, flags = _scores(rows)
    if any(row["provider_type"] not in TYPE_VALUES or (payers and row["payer_id"] not in payers) for row in rows):
        flags.add("outside_filter")
    if repeated(rows):
        flags.add("duplicate_key")
    if any(row[name] in (None, "") for row in rows for name in ("roid", "provider_id", "billing_code")):
        flags.add("null_id")
    if any(row["billing_code_type"] == "MS-DRG" and 0 < len(row["billing_code"] or "") < 3 for row in rows):
        flags.add("short_code")
    if checkpoint.endswith(("raw", "brit")) and any(
        row[name] in (0, -5.5) for row in rows for name in row if name != SCORE and name != "network_id"
    ):
        flags.add("placeholder_rate")
    return figures, flags if rows else {"empty_table"}


def _spine(rows):
    distribution = {
        segment: {"rows": len(part), "share": _share(part, rows), **_entities(part)}
        for segment, part in _split(rows, "provider_type", "bill_type")
    }
    return {
        "row_distribution": distribution | {(): {"rows": len(rows)}},
        "spine_coverage": {(name,): {"distinct": count} for name, count in _entities(rows).items()},
        **_by_network_and_payer(rows, lambda part: {}),
    }


def _rates(rows, families):
    def rated(part):
        return [row for row in part if any(row[name] is not None and math.isfinite(row[name]) for name in RATED)]

    def filled(part, family):
        return [row for row in part if any(row[name] is not None for name in families[family])]

    by_type = _split(rows, "provider_type")
    figures = {
        "overview": {
            segment: {"rows": len(part), "rated_rows": len(rated(part)), "rated_share": _share(rated(part), part)}
            for segment, part in [*by_type, ((), rows)]
        },
        "spine_coverage": {(name,): {"distinct": count} for name, count in _entities(rated(rows)).items()},
        "rate_family_fill": {
            (family,): {"filled_rows": len(filled(rows, family)), "share": _share(filled(rows, family), rows)}
            for family in families
        },
        "fill_by_provider_type": {
            segment: {f"{family}_rows": len(filled(part, family)) for family in families}
            | {f"{family}_share": _share(filled(part, family), part) for family in families}
            for segment, part in by_type
        },
        **_by_network_and_payer(
            rows, lambda part: {"rated_rows": len(rated(part)), "share": _share(rated(part), part)}
        ),
    }
    rates = [row[name] for row in rows for names in families.values() for name in names if row[name] is not None]
    return figures, set() if all(map(math.isfinite, rates)) else {"non_finite_rate"}


def _scores(rows):
    def scored(part, *scores):
        return [row for row in part if row[SCORE] in scores]

    buckets = {str(score): scored(rows, score) for score in range(6)}
    buckets["invalid"] = [row for row in rows if row[SCORE] not in range(6)]
    rated, networks = scored(rows, 1, 2, 3, 4, 5), _split(rows, "network_id")
    figures = {
        "score_distribution": {
            (name,): {"rows": len(part), "share": _share(part, rows)} for name, part in buckets.items()
        }
        | {(): {"rows": len(rows)}},
        **_by_network_and_payer(
            rows, lambda part: {"non_outlier_rows": len(scored(part, 4, 5)), "share": _share(scored(part, 4, 5), part)}
        ),
        "rate_sources": {
            segment: {"rated_rows": len(part), "share": _share(part, rated)}
            for segment, part in _split(rated, "canonical_method_rate_type")
        }
        | {(): {"rated_rows": len(rated)}},
        "provider_code_coverage": {
            segment: {name: _entities(scored(part, 4, 5))[name] for name in ("providers", "codes")}
            for segment, part in [*_split(rows, "provider_type", "billing_code_type"), ((), rows)]
        },
    }
    raised = {
        "no_rate_share": 5 * len(buckets["0"]) > 4 * len(rows),
        "non_outlier_share": 10 * len(scored(rows, 4, 5)) < len(rows),
        "invalid_score": buckets["invalid"],
        "invalid_rate": invalid_rates(rows),
        "network_without_rates": any(segment != (None,) and not scored(part, 4, 5) for segment, part in networks),
    }
    return figures, {code for code, applies in raised.items() if applies}


def _by_network_and_payer(rows, figures):
    return {
        f"{entity}s": {segment: {"rows": len(part), **figures(part)} for segment, part in _split(rows, f"{entity}_id")}
        for entity in ("network", "payer")
    }


def invalid_rates(rows):
    return [
        row
        for row in rows
        if (row[SCORE] or 0) >= 2 and not (row["canonical_rate"] is not None and 0 < row["canonical_rate"] < math.inf)
    ]


def repeated(rows):
    counts = Counter(row["roid"] for row in rows)
    return [row for row in rows if row["roid"] is not None and counts[row["roid"]] > 1]


def _entities(rows):
    def distinct(*names):
        return len({tuple(row[name] for name in names) for row in rows if row[names[0]] is not None})

    return {
        "providers": distinct("provider_id"),
        "payers": distinct("payer_id"),
        "networks": distinct("network_id"),
        "codes": distinct("billing_code", "billing_code_type"),
    }


def _split(rows, *names):
    def segment(row):
        return tuple(None if row[name] is None else str(row[name]) for name in names)

    return [(key, [row for row in rows if segment(row) == key]) for key in Counter(map(segment, rows))]


def _share(part, whole):
    return len(part) / len(whole) if whole else None
