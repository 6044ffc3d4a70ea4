-- Rows by segment. Only counts come back: the engines differ on division, rounding and the order of nulls.
{% from "terms.sql" import any_present, finite %}
SELECT
{% for name, expression in segments.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for columns in families %}
    coalesce(sum(CAST({{ any_present(columns) }} AS INTEGER)), 0) AS filled_{{ loop.index0 }},
{% endfor %}
{% for column in rates %}
{% if all_finite %}
    -- Zero, or NaN if any value isn't finite. It costs half as much as counting them.
    coalesce(sum(CAST({{ column }} AS DOUBLE PRECISION) * 0), 0) AS non_finite_{{ loop.index0 }},
{% else %}
    count(CASE WHEN {{ finite(column) }} THEN NULL ELSE {{ column }} END) AS non_finite_{{ loop.index0 }},
{% endif %}
{% endfor %}
    count(*) AS row_count
FROM {{ table }}
{% if segments %}
GROUP BY {{ range(1, segments | length + 1) | join(", ") }}
{% endif %}
LIMIT {{ limit }}
