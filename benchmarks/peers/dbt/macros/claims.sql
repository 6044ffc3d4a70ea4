{# Each model reads the loaded tables itself, which is quicker than storing this step. #}
{% macro claims() %}
(
    SELECT
        (timestamp AT TIME ZONE 'UTC')::date AS claim_date, npi COLLATE "C" AS npi, ndc COLLATE "C" AS ndc,
        price::numeric(20, 6) AS price, quantity::numeric(20, 6) AS quantity, claim_id IS NOT NULL AS reversed
    FROM peer.claims LEFT JOIN (SELECT DISTINCT claim_id FROM peer.reverts) AS reverts ON claim_id = id
) AS claims
{% endmacro %}
