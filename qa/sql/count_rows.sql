-- Rows by segment. Only counts come back: the engines differ on division, rounding and the order of nulls.
SELECT
{% for name, expression in segments.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for name, condition in counted.items() %}
    coalesce(sum(CAST({{ condition }} AS INTEGER)), 0) AS {{ name }},
{% endfor %}
{% for column in probed %}
    {# Zero shows that every value is finite, at half the cost of counting. PostgreSQL's sum would fail on overflow. #}
    coalesce(sum(CAST({{ column }} AS DOUBLE PRECISION){{ " * 0" if engine == "postgresql" }}), 0) * 0 AS probe_{{ loop.index0 }},
{% endfor %}
    count(*) AS row_count
FROM {{ table }}
{% if where %}
WHERE {{ where }}
{% endif %}
{% if segments %}
GROUP BY {{ range(1, segments | length + 1) | join(", ") }}
{% endif %}
LIMIT {{ limit }}
