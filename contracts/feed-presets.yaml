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
