-- One table of a made-up build, for DuckDB. Every value is a hash of the row's number, so it needs no memory or state.
{% macro draw(salt, choices, run=1) %}CAST(hash(i // {{ run }} * 64 + {{ salt }}) % {{ choices }} AS BIGINT){% endmacro %}
{% macro rate(condition, factor) %}CASE WHEN {{ condition }} THEN round(price * {{ factor }}, 2) END{% endmacro %}
WITH drawn AS (
    SELECT
        i,
        {{ draw(1, providers, contract_rows) }} AS provider,
        {{ draw(2, networks, contract_rows) }} AS network,
        {{ draw(3, codes) }} AS code,
        {{ draw(4, 100) }} AS payer_luck,
        {{ draw(5, 100) }} AS hospital_luck,
        {{ draw(6, 100) }} AS luck,
        CAST(20 + code % 997 * 9.5 + {{ draw(7, 5000) }} / 100 AS DOUBLE) AS price,
        provider % 20 < 8 AS hospital,
        payer_luck < 45 AS payer_posts,
        hospital AND hospital_luck < {{ 25 if "hospital_files_lost" in faults else 50 }} AS hospital_posts
    FROM range({{ rows }}) AS numbers (i)
), scored AS (
    SELECT
        *,
        CASE
            WHEN {{ "i % 5000 = 7" if "scores_unset" in faults else "false" }} THEN NULL
            WHEN {{ "network = 5" if "network_unrated" in faults else "false" }} THEN 0
            WHEN (payer_posts OR hospital_posts) AND luck < 4 THEN 1
            WHEN payer_posts AND hospital_posts THEN 5
            WHEN payer_posts OR hospital_posts THEN 4
            WHEN payer_luck < 55 THEN 3
            WHEN luck < 35 THEN 2
            ELSE 0
        END AS score
    FROM drawn
)
SELECT
    CAST(1000000000 + provider * 7919 AS VARCHAR) AS provider_id,
    CASE
        WHEN {{ "provider = 19" if "stray_provider_type" in faults else "false" }} THEN 'Pharmacy'
        WHEN hospital THEN 'Hospital'
        WHEN provider % 20 < 14 THEN 'Physician Group'
        ELSE ['ASC', 'Laboratory', 'Imaging', 'Dialysis', 'DME', 'Urgent Care'][provider % 20 - 13]
    END AS provider_type,
    CAST(100 + network // 4 AS VARCHAR) AS payer_id,
    (network - {{ networks }} // 2) * 1234567890123457 + 11 AS network_id,
    'Payer ' || (100 + network // 4) || ' ' || ['PPO', 'HMO', 'EPO', 'Exchange'][network % 4 + 1] AS network_name,
    lpad(CAST(code AS VARCHAR), 5, '0') AS billing_code,
    CASE WHEN code % 10 < 8 THEN 'HCPCS' WHEN code % 10 = 8 THEN 'MS-DRG' ELSE 'APR-DRG' END AS billing_code_type,
    CASE
        WHEN code % 10 >= 8 THEN 'Inpatient'
        WHEN provider % 20 BETWEEN 8 AND 13 THEN 'Professional'
        ELSE 'Outpatient'
    END AS bill_type,
{% if stage >= 1 %}
    CASE
        WHEN {{ "i % 4000 = 3" if "division_by_zero" in faults else "false" }} THEN CAST('NaN' AS DOUBLE)
        ELSE {{ rate("payer_luck < 40", 1) }}
    END AS payer_negotiated_rate,
    {{ rate("payer_luck BETWEEN 35 AND 44", 0.9) }} AS payer_fee_schedule_rate,
    {{ rate("payer_luck BETWEEN 45 AND 54", 0.01) }} AS payer_percentage_rate,
    {{ rate("hospital_posts AND luck < 70", 1.02) }} AS hospital_fee_schedule_dollar,
    {{ rate("hospital_posts AND luck >= 70", 1.1) }} AS hospital_case_rate_dollar,
    {{ rate("hospital AND hospital_luck BETWEEN 50 AND 54", 0.3) }} AS hospital_per_diem_rate,
    {{ rate("hospital AND hospital_luck BETWEEN 55 AND 69", 0.01) }} AS hospital_pct_of_total_billed_charges_pct,
{% endif %}
{% if stage >= 2 %}
    {{ rate("payer_luck BETWEEN 45 AND 54", 1.2) }} AS payer_gc_hosp_perc_to_dol,
    {{ rate("hospital AND hospital_luck BETWEEN 55 AND 69", 1.3) }}
        AS hospital_perc_of_total_billed_charges_gc_hosp_perc_to_dol,
    {{ rate("luck < 25", 0.95) }} AS imputed_rate,
    {{ rate("luck BETWEEN 25 AND 30", 0.97) }} AS cstm_negotiated_rate,
    {{ rate("luck BETWEEN 31 AND 32", 0.01) }} AS cstm_percentage_rate,
    {{ rate("luck BETWEEN 33 AND 34", 0.3) }} AS cstm_per_diem_rate,
{% endif %}
{% if stage >= 3 %}
    score AS canonical_rate_score,
    CASE
        WHEN score = 2 THEN 'impute: imputed_rate'
        WHEN score = 3 THEN 'transform: payer_gc_hosp_perc_to_dol'
        WHEN score > 0 AND payer_posts THEN 'raw: payer_negotiated_rate'
        WHEN score > 0 THEN 'raw: hospital_fee_schedule_dollar'
    END AS canonical_method_rate_type,
{% endif %}
FROM scored
{% if "network_dropped" in faults %}
WHERE network <> 9
{% endif %}
