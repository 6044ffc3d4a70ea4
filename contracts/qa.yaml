# What the QA checks read, and when they flag. HIPPO_QA_CONFIG names a file of the same shape that overrides any part.

# Each role, and the columns that may play it in a build's tables. The first that exists does.
columns:
  roid: roid
  provider_id: provider_id
  provider_type: provider_type
  state: [state, provider_state]
  payer_id: payer_id
  payer_name: payer_name
  network_id: network_id
  network_name: [network_name, payer_network_name]
  billing_code: billing_code
  billing_code_type: billing_code_type
  bill_type: bill_type
  medicare_rate: medicare_rate
  canonical_rate: canonical_rate
  canonical_rate_score: canonical_rate_score
  canonical_method_rate_type: [canonical_method_rate_type, canonical_rate_type]

# The other values of provider_type that a build of each type may hold.
provider_types:
  Hospital: [Short Term Acute Care Hospital, Critical Access Hospital, Childrens Hospital]
  Physician Group: [PhysicianGroup]
  Imaging: [Imaging Center]

# Before rows have a score, a row is rated when one of these is finite.
rated_columns: [payer_negotiated_rate, hospital_fee_schedule_dollar, hospital_case_rate_dollar]

# The columns whose rates are compared, beside the rated columns, the families and canonical_rate.
rate_columns: ["*_rate", "*_dollar", "*_to_dol", "*_amount", "*_pct"]

# Values that stand for "no price".
placeholder_rates: [0, 0.01, 99999.99, 999999, 999999.99, 9999999, 9999999.99, 99999999.99, 999999999, 999999999.99]

# How many characters a code of each type has.
code_lengths: {MS-DRG: 3, CPT: 5, HCPCS: 5, NDC: 11}

# Names, or patterns with * and ?. A pattern matches only columns of numbers.
families:
  hospital_raw:
    - hospital_fee_schedule_dollar
    - hospital_case_rate_dollar
    - hospital_per_diem_rate
    - hospital_pct_of_total_billed_charges_pct
    - hospital_other_dollar
    - hospital_null_methodology_dollar
    - hospital_*allowed_amount
  payer_raw: [payer_negotiated_rate, payer_fee_schedule_rate, payer_percentage_rate, payer_derived_rate]
  nontransformed:
    - payer_negotiated_rate
    - payer_fee_schedule_rate
    - payer_derived_rate
    - hospital_fee_schedule_dollar
    - hospital_case_rate_dollar
    - hospital_other_dollar
    - hospital_null_methodology_dollar
    - "*_allowed_amount"
  hospital_transformation: [hospital_*_perc_to_dol]
  payer_transformation: [payer_*_perc_to_dol]
  derived_imputation: [imputed_rate]
  cstm_imputation: [cstm_*_rate]

# The families that int_combined_raw has. int_combined_brit has them all.
raw_families: [hospital_raw, payer_raw, nontransformed]

# Shares are fractions. Every comparison is strict, and made on unrounded counts. docs/qa-flags.md explains each.
thresholds:
  non_outlier_score: 4  # the lowest score that isn't an outlier
  no_rate_share: 0.80
  non_outlier_share: 0.10
  placeholder_share: 0.001
  fewest_rates: 30  # a segment with fewer sampled rows or rates isn't checked on its own
  # A shift: this share of a segment's rates moved the same way, by more than this. Half is the median.
  rate_shift_share: 0.50
  rate_shift_change: 0.15
  # A jump: this share moved up or down by more than this factor.
  rate_jump_share: 0.02
  rate_jump_factor: 1.8
  rate_creep_change: 0.05  # over three builds in a row
  stage_change_share: 0.01
  peer_factor: 3
  medicare_factor: 20
  unmatched_share: 0.30
  drift_share: 0.10
  drift_rows: 1000
  drift_rise: 0.50
  drift_distinct_share: 0.05
  drift_distinct_rise: 0.25  # a larger rise in providers or codes gets a note
  drift_distinct_count: 5  # this many providers or codes may always come or go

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

# A team's own. docs/qa-configuration.md has examples.
payer_thresholds: {}
checkpoints: {}
checks: []
waivers: []
