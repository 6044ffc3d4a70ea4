-- Reverts by the day on which they were made, not the day of their claim.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/revert_activity.sql
SELECT revert_date, revert_count, in_scope_count, out_of_scope_count, no_claim_count
FROM analytics.revert_activity
WHERE revert_date >= :'start_date' AND revert_date < :'end_date'
ORDER BY revert_date;
