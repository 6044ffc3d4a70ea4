SELECT *
FROM (
    SELECT
{% for column in by %}
        {{ column }} AS segment_{{ loop.index }},
{% endfor %}
        count(CASE WHEN (
{{ rule.fail_when }}
        ) THEN 1 END) AS failing,
        count(*) AS row_count
    FROM {{ table }}
{% if by %}
    GROUP BY {{ range(1, by | length + 1) | join(", ") }}
{% endif %}
) AS counted
WHERE failing > 0
LIMIT {{ limit }}
