"""A second set of faults for the calibration: mistakes of loaders, joins and scoring steps in a rate build.

Each is SQL over the table `t` of the stage where it begins. The generator derives the later stages from the result.
"""

from typing import NamedTuple

SPINE, RAW, BRIT = "rate_object_space", "int_combined_raw", "int_combined_brit"
SCORED, FINAL = "int_combined_no_whisp", "int_combined"
_RATE = "payer_negotiated_rate"


class Fault(NamedTuple):
    stage: str
    segments: tuple[str, ...]  # a right answer names one of these
    sql: str


def change(where: str, **values: str) -> str:
    changes = (f"CASE WHEN {where} THEN {value} ELSE {name} END AS {name}" for name, value in values.items())
    return f"SELECT * REPLACE ({', '.join(changes)}) FROM t"


FAULTS = {
    "code_type_filtered_out": Fault(SPINE, ("HCPCS",), "FROM t WHERE billing_code_type <> 'HCPCS'"),
    "network_file_skipped": Fault(SPINE, ("Payer 5 HMO",), "FROM t WHERE network_id <> '502'"),
    "provider_type_mapped_wrongly": Fault(
        SPINE, ("Urgent Care",), change("provider_type = 'Urgent Care'", provider_type="'Physician Group'")
    ),
    "medicare_facility_fee_missing": Fault(
        SPINE, ("ASC",), change("provider_type = 'ASC'", medicare_rate="medicare_rate * 0.6")
    ),
    "payer_loaded_twice_under_a_new_id": Fault(
        SPINE,
        ("Payer 88", "Payer 8"),
        "FROM t UNION ALL SELECT * REPLACE (md5(roid) AS roid, '88' AS payer_id, 'Payer 88' AS payer_name,"
        " '8' || network_id AS network_id) FROM t WHERE payer_id = '8'",
    ),
    "gross_charges_read_as_rates": Fault(
        RAW,
        ("state TX",),
        change("state = 'TX' AND hospital_fee_schedule_dollar > 0", hospital_fee_schedule_dollar="gross_charge"),
    ),
    "payer_file_cut_off": Fault(
        RAW, ("Payer 1",), change("payer_id = '1' AND hash(provider_id) % 10 < 4", **{_RATE: "NULL"})
    ),
    "rates_off_by_one_line": Fault(
        RAW,
        ("Payer 2 HMO",),
        change(
            f"network_id = '202' AND {_RATE} > 0",
            **{_RATE: f"lag({_RATE} IGNORE NULLS) OVER (PARTITION BY network_id ORDER BY provider_id, billing_code)"},
        ),
    ),
    "thousands_cut_at_the_comma": Fault(
        RAW, ("Payer 3",), change(f"payer_id = '3' AND {_RATE} >= 1000", **{_RATE: f"floor({_RATE} / 1000)"})
    ),
    "professional_component_only": Fault(
        RAW, ("Imaging",), change("provider_type = 'Imaging'", **{_RATE: f"{_RATE} * 0.35"})
    ),
    "nulls_filled_with_zero": Fault(RAW, ("Payer 12",), change("payer_id = '12'", **{_RATE: f"coalesce({_RATE}, 0)"})),
    "provider_ids_read_as_floats": Fault(
        RAW, ("Payer 6",), change("payer_id = '6'", provider_id="provider_id || '.0'")
    ),
    "case_rate_and_per_diem_swapped": Fault(
        RAW,
        ("hospital_case_rate_dollar", "hospital_per_diem_rate", "MS-DRG", "Inpatient"),
        change(
            "true",
            hospital_case_rate_dollar="hospital_per_diem_rate",
            hospital_per_diem_rate="hospital_case_rate_dollar",
        ),
    ),
    "percentage_not_divided": Fault(
        BRIT, ("payer_gc_perc_to_dol",), change("true", payer_gc_perc_to_dol="payer_gc_perc_to_dol * 100")
    ),
    "imputation_uplifted_twice": Fault(
        BRIT, ("Laboratory",), change("provider_type = 'Laboratory'", imputed_rate="imputed_rate * 1.25")
    ),
    "imputation_skips_a_state": Fault(BRIT, ("state FL",), change("state = 'FL'", imputed_rate="NULL")),
    "imputed_rate_preferred": Fault(
        SCORED,
        ("Payer 8",),
        change(
            "payer_id = '8' AND imputed_rate > 0",
            canonical_rate="imputed_rate",
            canonical_rate_score="2",
            canonical_method_rate_type="'Imputed'",
        ),
    ),
    "outlier_bound_too_tight": Fault(
        SCORED,
        ("Professional", "Physician Group"),
        change("bill_type = 'Professional' AND canonical_rate > 2 * medicare_rate", canonical_rate_score="1"),
    ),
    "inner_join_drops_unrated_rows": Fault(FINAL, ("whole build",), "FROM t WHERE canonical_rate_score > 0"),
    "rates_capped_by_a_narrow_type": Fault(
        FINAL, ("MS-DRG", "Inpatient"), change("canonical_rate > 9999.99", canonical_rate="9999.99")
    ),
}
