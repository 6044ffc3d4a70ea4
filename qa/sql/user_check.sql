-- By segment: a team's own figures or, if its check has none, how many rows fail it.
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
{% else %}
        count(CASE WHEN (
{{ rule.fail_when }}
        ) THEN 1 END) AS failing,
{% endfor %}
        count(*) AS row_count
    FROM {{ table }}
{% if by %}
    GROUP BY {{ range(1, by | length + 1) | join(", ") }}
{% endif %}
) AS counted
{% if not rule.figures %}
WHERE failing > 0
{% endif %}
LIMIT {{ limit }}
