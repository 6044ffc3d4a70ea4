# What the QA checks read, and when they flag. HIPPO_QA_CONFIG names a file of the same shape that overrides any part.

# Each role, and the column that plays it in the build's tables.
columns:
  provider_id: provider_id
  provider_type: provider_type
  payer_id: payer_id
  network_id: network_id
  network_name: network_name
  billing_code: billing_code
  billing_code_type: billing_code_type
  bill_type: bill_type
  canonical_rate_score: canonical_rate_score
  canonical_method_rate_type: canonical_method_rate_type

# Before rows have a score, a row is rated when one of these is finite.
rated_columns: [payer_negotiated_rate, hospital_fee_schedule_dollar, hospital_case_rate_dollar]

families:
  hospital_raw:
    - hospital_fee_schedule_dollar
    - hospital_case_rate_dollar
    - hospital_per_diem_rate
    - hospital_pct_of_total_billed_charges_pct
  payer_raw: [payer_negotiated_rate, payer_fee_schedule_rate, payer_percentage_rate]
  nontransformed:
    - payer_negotiated_rate
    - payer_fee_schedule_rate
    - hospital_fee_schedule_dollar
    - hospital_case_rate_dollar
  hospital_transformation: [hospital_perc_of_total_billed_charges_gc_hosp_perc_to_dol]
  payer_transformation: [payer_gc_hosp_perc_to_dol]
  derived_imputation: [imputed_rate]
  cstm_imputation: [cstm_negotiated_rate, cstm_percentage_rate, cstm_per_diem_rate]

# The families that int_combined_raw has. int_combined_brit has them all.
raw_families: [hospital_raw, payer_raw, nontransformed]

# Shares are fractions. Every comparison is strict, and made on unrounded counts.
thresholds:
  no_rate_share: 0.80
  non_outlier_share: 0.10
  drift_share: 0.10
  drift_rows: 1000
  drift_distinct_share: 0.05

claims_thresholds:
  invalid_share: 0.01
  conflict_share: 0.01
  orphan_share: 0.05
  out_of_scope_share: 0.20
  # A pharmacy's latest month against its earlier ones: the rise in its reversal rate, and the claims both sides need.
  reversal_rate_rise: 0.10
  reversal_min_claims: 100
  # A unit price this many times above or below its peers' median is an outlier.
  price_ratio: 10
  price_outlier_share: 0.01
