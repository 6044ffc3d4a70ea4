name: national
files: feed
format: delimited
delimiter: "|"
skip_rows: 1
trailer: {starts_with: TRL, count_field: 2}
id: [TRANSACTION_ID]
fields:
  npi: PHARMACY_NPI
  ndc: NDC
  price: {sum: [PLAN_PAID, PATIENT_PAID]}
  quantity: {column: QTY, implied_decimals: 3}
  timestamp: {column: DATE_OF_SERVICE, format: "%Y%m%d"}
  paid_date: {column: PAID_ON, format: "%Y%m%d"}
status: {column: STATUS, paid: [P], reversal: [R]}
versions:
  match: [CLAIM_NBR]
  order: [{column: SEQUENCE, number: true}]
