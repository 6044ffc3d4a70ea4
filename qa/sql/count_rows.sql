-- Rows by segment. Only counts come back: the engines differ on division, rounding and the order of nulls.
{% from "terms.sql" import finite %}
SELECT
{% for name, expression in segments.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for columns in families %}
    count(CASE WHEN {{ columns | join(" IS NOT NULL OR ") }} IS NOT NULL THEN 1 END) AS filled_{{ loop.index0 }},
{% endfor %}
{% for column in rates %}
    count(CASE WHEN {{ finite(column) }} THEN NULL ELSE {{ column }} END) AS non_finite_{{ loop.index0 }},
{% endfor %}
    count(*) AS row_count
FROM {{ table }}
{% if segments %}
GROUP BY {{ range(1, segments | length + 1) | join(", ") }}
{% endif %}
LIMIT {{ limit }}
