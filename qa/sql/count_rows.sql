-- Rows by segment. Only counts come back: the engines differ on division, rounding and the order of nulls.
{% from "terms.sql" import finite %}
SELECT
{% for name, expression in segments.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for name, condition in counted.items() %}
    coalesce(sum(CAST({{ condition }} AS INTEGER)), 0) AS {{ name }},
{% endfor %}
{% for column in rates %}
{% if all_finite %}
    {# A finite sum shows that every value is, at half the cost of counting. PostgreSQL's would fail on overflow. #}
    coalesce(sum(CAST({{ column }} AS DOUBLE PRECISION){{ " * 0" if engine == "postgresql" }}), 0) * 0 AS non_finite_{{ loop.index0 }},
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
