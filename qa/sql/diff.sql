-- Two builds' tables joined on their key. `part` chooses the counts by network, or the examples.
{% from "terms.sql" import finite, number %}
{% set places = range(old.rates | length) %}
WITH
{% for name, side in (("old_rows", old), ("new_rows", new)) %}
{{ name }} AS (
    -- A repeated key counts once, with its highest rate.
    SELECT
        {{ side.roid }} AS roid,
        max({{ side.payer_id }}) AS payer_id,
        max({{ side.network_id }}) AS network_id
{% for rate in side.rates %}
        , max({{ number(rate) }}) AS rate_{{ loop.index0 }}
{% endfor %}
    FROM {{ side.source }}
    WHERE {{ side.roid }} IS NOT NULL
    GROUP BY 1
),
{% endfor %}
{% macro differs(place) %}o.rate_{{ place }} IS DISTINCT FROM n.rate_{{ place }}{% endmacro %}
{% macro first_that_differs(pattern, kind) %}
{% if places %}CASE {% for place in places %}WHEN {{ differs(place) }} THEN {{ pattern | format(place) }} {% endfor %}END{% else %}CAST(NULL AS {{ kind }}){% endif %}
{% endmacro %}
differences AS (
    SELECT
        coalesce(n.roid, o.roid) AS roid,
        coalesce(n.payer_id, o.payer_id) AS payer_id,
        coalesce(n.network_id, o.network_id) AS network_id,
        CASE WHEN o.roid IS NULL THEN 'added' WHEN n.roid IS NULL THEN 'removed' ELSE 'changed' END AS kind,
        {{ first_that_differs("%d", "INTEGER") }} AS place,
        {{ first_that_differs("o.rate_%d", "DOUBLE PRECISION") }} AS old_rate,
        {{ first_that_differs("n.rate_%d", "DOUBLE PRECISION") }} AS new_rate
    FROM old_rows AS o
    FULL JOIN new_rows AS n ON n.roid = o.roid
    WHERE o.roid IS NULL OR n.roid IS NULL{% for place in places %} OR {{ differs(place) }}{% endfor +%}
), with_ratio AS (
    SELECT
        *,
        CASE WHEN old_rate > 0 AND {{ finite("old_rate") }} AND {{ finite("new_rate") }} THEN new_rate / old_rate END AS ratio
    FROM differences
)
{% if part == "examples" %}
-- The kinds take turns, each with its largest moves first.
SELECT roid, payer_id, network_id, kind, place, old_rate, new_rate, ratio
FROM (
    SELECT *, row_number() OVER (PARTITION BY kind ORDER BY abs(ratio - 1) DESC NULLS LAST, roid) AS turn
    FROM with_ratio
) AS ranked
WHERE turn <= {{ examples }}
ORDER BY turn, kind
LIMIT {{ examples }}
{% else %}
-- Trino has no exact median, so the middle ratios are found by their rank: twice the rank, less the count, is 0 to 2.
SELECT
    payer_id,
    network_id,
{% for kind in ("added", "removed", "changed") %}
    count(CASE WHEN kind = '{{ kind }}' THEN 1 END) AS {{ kind }},
{% endfor %}
    avg(CASE WHEN in_network BETWEEN 0 AND 2 THEN ratio END) AS median_ratio,
    avg(CASE WHEN in_all BETWEEN 0 AND 2 THEN ratio END) AS middle_of_all
FROM (
    SELECT
        *,
        2 * row_number() OVER (PARTITION BY payer_id, network_id ORDER BY ratio NULLS LAST)
            - count(ratio) OVER (PARTITION BY payer_id, network_id) AS in_network,
        2 * row_number() OVER (ORDER BY ratio NULLS LAST) - count(ratio) OVER () AS in_all
    FROM with_ratio
) AS ranked
GROUP BY payer_id, network_id
{% endif %}
