SELECT *
FROM (
    SELECT
{% for column in by %}
        {{ column }} AS segment_{{ loop.index }},
{% endfor %}
{% for aggregate in rule.figures.values() %}
        CAST((
{{ aggregate }}
        ) AS DOUBLE PRECISION) AS figure_{{ loop.index }},
{% endfor %}
        count(*) AS row_count
    FROM {{ table }}
{% if by %}
    GROUP BY {{ range(1, by | length + 1) | join(", ") }}
{% endif %}
) AS measured
LIMIT {{ limit }}
