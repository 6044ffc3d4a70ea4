# What Soda Core can express of the checkpoint int_combined: its flags and figures that need no earlier build.
dataset: duckdb/main/rates
columns:
  - name: roid
    checks:
      - duplicate:
  - name: provider_type
    checks:
      - invalid:
          valid_values:
            - Short Term Acute Care Hospital
            - Critical Access Hospital
            - Childrens Hospital
            - PhysicianGroup
            - ASC
            - Laboratory
            - Imaging Center
            - Dialysis
            - DME
            - Urgent Care
  - name: canonical_rate_score
    checks:
      - missing:
      - invalid:
          valid_values: [0, 1, 2, 3, 4, 5]
checks:
  - row_count:
  - failed_rows:
      qualifier: invalid_rate
      expression: canonical_rate_score >= 2 AND NOT coalesce(canonical_rate > 0 AND isfinite(canonical_rate), false)
  - metric:
      qualifier: no_rate_share
      expression: avg(CAST(canonical_rate_score = 0 AS INTEGER))
      threshold: {must_be_less_than_or_equal: 0.8}
  - metric:
      qualifier: non_outlier_share
      expression: avg(CAST(canonical_rate_score >= 4 AS INTEGER))
      threshold: {must_be_greater_than_or_equal: 0.1}
  - failed_rows:
      qualifier: network_without_rates
      query: SELECT network_id FROM rates GROUP BY 1 HAVING max(canonical_rate_score) < 4
  - metric:
      qualifier: providers
      expression: count(DISTINCT CASE WHEN canonical_rate_score >= 4 THEN provider_id END)
      threshold: {must_be_greater_than: 0}
  - metric:
      qualifier: codes
      expression: count(DISTINCT CASE WHEN canonical_rate_score >= 4 THEN (billing_code, billing_code_type) END)
      threshold: {must_be_greater_than: 0}
