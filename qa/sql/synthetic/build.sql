-- One table of a made-up build, for DuckDB. Every value follows from the row's number and the month, so
-- it needs no memory or state.
{% macro draw(salt, choices) %}CAST(hash(i * 64 + {{ salt }}) % {{ choices }} AS BIGINT){% endmacro %}
{% macro chance(things) %}(hash(concat_ws('|', {{ things }})) % 10000 / 10000){% endmacro %}
{% macro rate(condition, factor, price="payer_price") %}
CASE WHEN {{ condition }} THEN round({{ price }} * {{ factor }}, 2) END
{%- endmacro %}
{% macro hospital_rate(condition, factor) %}{{ rate(condition, factor, "hospital_price") }}{% endmacro %}
{% macro percentage(condition) %}CASE WHEN {{ condition }} THEN CAST(40 + contract % 40 AS DOUBLE) END{% endmacro %}
{% macro planted(fault, condition) %}{{ condition if fault in faults else "false" }}{% endmacro %}
{% set contracts = providers * networks %}
WITH placed AS (
    -- Steps of a prime visit each pair of provider and network once, and then each of its codes, so no key repeats.
    SELECT
        i,
        i // {{ contract_rows }} * 15485863 % {{ contracts }} AS contract,
        i // {{ contract_rows * contracts }} * {{ contract_rows }} + i % {{ contract_rows }} AS line
    FROM range({{ rows }}) AS numbers (i)
), drawn AS (
    SELECT
        i,
        contract,
        contract // {{ networks }} AS provider,
        contract % {{ networks }} AS network,
        2 + network // 4 AS payer,
        (CAST(hash(contract) % {{ codes }} AS BIGINT) + line * 7919) % {{ codes }} AS code,
        {{ draw(4, 100) }} AS payer_luck,
        {{ draw(5, 100) }} AS hospital_luck,
        {{ draw(6, 100) }} AS luck,
        provider % 20 < 8 AS hospital,
        {{ month }} + CAST(hash(contract, 1) % 120 AS BIGINT) AS contract_month,
        CAST(10 + code % 997 * 4.2 AS DOUBLE) AS medicare,
        medicare * (1.3 + hash(provider, 2) % 100 / 100) * (0.8 + {{ draw(7, 400) }} / 1000) AS price
    FROM placed
    -- Each month one contract in 120 ends, and another begins.
    WHERE contract_month % 120 >= 3
), priced AS (
    SELECT
        *,
        -- A payer raises its rates each January, and renegotiates each contract every two years.
        price * (1.02 + payer % 4 / 100) ^ {{ month // 12 }}
            * (0.85 + 0.3 * {{ chance("contract, contract_month // 24") }})
            * CASE WHEN {{ planted("cents_for_dollars", "payer = 7") }} THEN 100 ELSE 1 END AS payer_price,
        -- A hospital posts again twice a year. Half of its prices then move, and a few of those far.
        price * CASE WHEN luck % 2 = 0 THEN 1
            ELSE exp(0.1 * tan(2.9 * ({{ chance("i, (" ~ month ~ " + provider // 20) // 6") }} - 0.5)) / 2) END
            AS hospital_price,
        -- Each month a payer's file leaves out other rates, so those rows fall back on another source.
        payer_luck < 45 AND {{ chance("i, " ~ month) }} >= 0.015 AS payer_posts,
        hospital AND hospital_luck < 50 AND NOT ({{ planted("hospital_files_lost", "provider % 7 = 2") }}) AS hospital_posts
    FROM drawn
), described AS (
    SELECT
        *,
        CAST(1000000000 + provider * 7919 AS VARCHAR) AS provider_id,
        (network - {{ networks }} // 2) * 1234567890123457 + 11 AS network_id,
        lpad(CAST(code AS VARCHAR), 5, '0') AS billing_code,
        CASE WHEN code % 10 < 8 THEN 'HCPCS' WHEN code % 10 = 8 THEN 'MS-DRG' ELSE 'APR-DRG' END AS billing_code_type,
        CASE
            WHEN code % 10 >= 8 THEN 'Inpatient'
            WHEN provider % 20 BETWEEN 8 AND 13 THEN 'Professional'
            ELSE 'Outpatient'
        END AS bill_type,
        bill_type <> 'Professional' AS facility,
        CASE
            WHEN {{ planted("scores_unset", "network = 2 AND luck = 7") }} THEN NULL
            WHEN {{ planted("network_unrated", "network = 5") }} THEN 0
            WHEN (payer_posts OR hospital_posts) AND luck < 4 THEN 1
            WHEN payer_posts AND hospital_posts THEN 5
            WHEN payer_posts OR hospital_posts THEN 4
            WHEN payer_luck BETWEEN 45 AND 54 THEN 3
            WHEN luck < 35 THEN 2
            ELSE 0
        END AS score
    FROM priced
)
SELECT
    md5(concat_ws('|', payer, network_id, provider_id, bill_type, billing_code, billing_code_type, facility)) AS roid,
    provider_id,
    CASE
        WHEN {{ planted("stray_provider_type", "provider = 19") }} THEN 'Pharmacy'
        WHEN provider % 20 < 6 THEN 'Short Term Acute Care Hospital'
        WHEN hospital THEN ['Critical Access Hospital', 'Childrens Hospital'][provider % 20 - 5]
        WHEN provider % 20 < 14 THEN 'PhysicianGroup'
        ELSE ['ASC', 'Laboratory', 'Imaging Center', 'Dialysis', 'DME', 'Urgent Care'][provider % 20 - 13]
    END AS provider_type,
    ['CA', 'TX', 'OH', 'FL', 'NY', 'PA', 'IL'][provider % 7 + 1] AS state,
    CAST(payer AS VARCHAR) AS payer_id,
    'Payer ' || payer AS payer_name,
    network_id,
    'Payer ' || payer || ' ' || ['PPO', 'HMO', 'EPO', 'Exchange'][network % 4 + 1] AS payer_network_name,
    billing_code,
    billing_code_type,
    bill_type,
    facility,
{% if stage >= 1 %}
    round(medicare * 1.02 ^ {{ month // 12 }}, 2) AS medicare_rate,
    CASE
        WHEN {{ planted("division_by_zero", "i % 4001 = 3") }} THEN CAST('NaN' AS DOUBLE)
        ELSE {{ rate("payer_posts AND payer_luck < 40", 1) }}
    END AS payer_negotiated_rate,
    {{ rate("payer_posts AND payer_luck >= 35", 0.9) }} AS payer_fee_schedule_rate,
    {{ percentage("payer_luck BETWEEN 45 AND 54") }} AS payer_percentage_rate,
    {{ rate("payer_luck = 44", 0.8) }} AS payer_derived_rate,
    {{ hospital_rate("hospital_posts AND luck < 70", 1.02) }} AS hospital_fee_schedule_dollar,
    {{ hospital_rate("hospital_posts AND luck >= 70", 1.1) }} AS hospital_case_rate_dollar,
    {{ hospital_rate("hospital_posts AND luck < 5", 1.05) }} AS hospital_other_dollar,
    {{ hospital_rate("hospital_posts AND luck > 95", 1.05) }} AS hospital_null_methodology_dollar,
    {{ hospital_rate("hospital_posts AND luck < 20", 0.98) }} AS hospital_fee_schedule_allowed_amount,
    {{ hospital_rate("hospital AND hospital_luck BETWEEN 50 AND 54", 0.3) }} AS hospital_per_diem_rate,
    {{ percentage("hospital AND hospital_luck BETWEEN 55 AND 69") }} AS hospital_pct_of_total_billed_charges_pct,
{% endif %}
{% if stage >= 2 %}
    {{ hospital_rate("payer_luck BETWEEN 45 AND 54", 1.2) }} AS payer_gc_hosp_perc_to_dol,
    {{ hospital_rate("hospital AND hospital_luck BETWEEN 55 AND 69", 1.3) }}
        AS hospital_perc_of_total_billed_charges_gc_hosp_perc_to_dol,
    {{ hospital_rate("hospital AND hospital_luck BETWEEN 55 AND 59", 1.25) }} AS hospital_other_gc_hosp_perc_to_dol,
    {{ rate("luck < 35", 0.95, "price") }} AS imputed_rate,
    {{ rate("luck BETWEEN 25 AND 30", 0.97, "price") }} AS cstm_negotiated_rate,
    {{ percentage("luck BETWEEN 31 AND 32") }} AS cstm_percentage_rate,
    {{ rate("luck BETWEEN 33 AND 34", 0.3, "price") }} AS cstm_per_diem_rate,
{% endif %}
{% if stage >= 3 %}
    {{ rate("score > 0", 1, "CASE WHEN payer_posts THEN payer_price WHEN score = 2 THEN price ELSE hospital_price END") }}
        AS canonical_rate,
    canonical_rate / medicare_rate AS canonical_rate_percent_of_medicare,
    score AS canonical_rate_score,
    CASE
        WHEN score = 2 THEN 'impute: imputed_rate'
        WHEN score = 3 THEN 'transform: payer_gc_hosp_perc_to_dol'
        WHEN score > 0 AND payer_posts THEN 'raw: payer_negotiated_rate'
        WHEN score > 0 THEN 'raw: hospital_fee_schedule_dollar'
    END AS canonical_method_rate_type,
{% endif %}
FROM described
{% if "network_dropped" in faults %}
WHERE network <> 9
{% endif %}
