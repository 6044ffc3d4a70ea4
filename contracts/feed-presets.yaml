# Public layouts. A feed file that names one as its `preset` can override any part.

# The Tuva data model's pharmacy_claim.
tuva:
  id: [claim_id, claim_line_number, data_source]
  fields:
    npi: {column: dispensing_provider_npi}
    ndc: {column: ndc_code}
    price: {column: allowed_amount}
    quantity: {column: quantity}
    timestamp: {column: dispensing_date}
  # Each export restates the whole table, so only the last counts. The numbered parts of one export, as Spark, Snowflake
  # and BigQuery name them, don't replace each other.
  replace_files: {same: '^(?!part-\d|data_\d+_\d+_\d+\.|.*0{8}\d{4}\.)()'}

# CMS's Part D prescription drug events.
cms-pde:
  delimiter: "|"
  id: [PDE_ID]
  fields:
    npi: {column: SRVC_PRVDR_ID}
    ndc: {column: PROD_SRVC_ID}
    price: {column: TOT_RX_CST_AMT}
    quantity: {column: QTY_DSPNSD_NUM}
    timestamp: {column: SRVC_DT, format: "%d-%b-%Y"}
  # An adjusted (A), resubmitted (R) or deleted (D) event has a new PDE_ID in its claim's group. N is no longer final.
  status: {column: [FINAL_ACTION, ADJSTMT_DLTN_CD], paid: [F/, F/A, F/R], reversal: [F/D, N/D], ignore: [N/, N/A, N/R]}
  versions: {match: [CLM_GRP_ID], order: [{column: PDE_ID, number: true}]}
