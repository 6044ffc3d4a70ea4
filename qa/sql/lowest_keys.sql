-- For each network and rate column, the lowest keys that have a finite rate, in order, and those rates.
{% from "terms.sql" import finite, number %}
SELECT
{% for name, expression in segments.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for rate in rates %}
{% set sampled %}FILTER (WHERE {{ key }} IS NOT NULL AND {{ finite(rate) }}){% endset %}
{% if engine == "postgresql" %}
    (array_agg({{ key }} ORDER BY {{ key }}) {{ sampled }})[1:{{ size }}] AS keys_{{ loop.index0 }},
    (array_agg({{ number(rate) }} ORDER BY {{ key }}) {{ sampled }})[1:{{ size }}] AS rates_{{ loop.index0 }},
{% else %}
    min({{ key }}, {{ size }}) {{ sampled }} AS keys_{{ loop.index0 }},
    min_by({{ number(rate) }}, {{ key }}, {{ size }}) {{ sampled }} AS rates_{{ loop.index0 }},
{% endif %}
{% endfor %}
    count(*) AS row_count
FROM {{ table }}
GROUP BY {{ range(1, segments | length + 1) | join(", ") }}
LIMIT {{ limit }}
