# A run is held when a count is above both `more_than` and that `share` of its whole, in any one line of a list.
claims_leaving_scope:
  - {more_than: 100, share: "0.2"}
untrusted_records:
  - {more_than: 100, share: "0.1"}
  - {more_than: 9, share: "0.5"}
records_dropped_by_replacement:
  - {more_than: 10, share: "0.2"}
ambiguous_rows:
  - {more_than: 10, share: "0"}

# A file is held when its median price or quantity is `factor` times the feed's earlier one for the same drugs, or that
# much smaller, and four of five rows are off by at least half as much. Each side needs `fewest_rows` of those drugs.
changed_scale: {factor: 8, fewest_rows: 10}

# `close` refuses while rejected, conflicted and unmatched rows together are worth more than this share of the month's net value.
open_items_at_close: {share: "0.005"}

# A notification goes out when at least this many of a feed's new reversals, and over this share, match no claim.
unmatched_reversals: {at_least: 10, share: "0.05"}
