-- Exact distinct entities, in total and by segment. The grouping sets see only the few rows left by the first
-- grouping: over the whole table they are slower, and run Trino out of memory.
{% set columns = dict(entity, **segments) %}
{% set segment_names = segments | join(", ") %}
{% if segments %}
SELECT is_total, {{ segment_names }}, count(*) AS entities
FROM (
    SELECT grouping({{ segments | first }}) AS is_total, {{ segment_names }}
{% else %}
    SELECT 1 AS is_total, count(*) AS entities
{% endif %}
    FROM (
        SELECT {% for name, expression in columns.items() %}{{ expression }} AS {{ name }}{{ ", " if not loop.last }}{% endfor +%}
        FROM {{ table }}
        WHERE {{ condition }}
        GROUP BY {{ range(1, columns | length + 1) | join(", ") }}
    ) AS seen
    WHERE {{ entity | first }} IS NOT NULL
{% if segments %}
    GROUP BY GROUPING SETS (({{ columns | join(", ") }}), ({{ entity | join(", ") }}))
) AS once_each
GROUP BY is_total, {{ segment_names }}
LIMIT {{ limit }}
{% endif %}
