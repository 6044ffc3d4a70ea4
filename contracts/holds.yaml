# A run is held when a count is above both `more_than` and that `share` of its whole, in any one line of a list.
claims_leaving_scope:
  - {more_than: 100, share: "0.2"}
untrusted_records:
  - {more_than: 100, share: "0.1"}
  - {more_than: 9, share: "0.5"}
records_dropped_by_replacement:
  - {more_than: 10, share: "0.2"}
