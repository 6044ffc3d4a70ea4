-- Exact distinct entities, by segment and in total. The grouping sets see only the few rows left after DISTINCT:
-- over the whole table they are slower, and run Trino out of memory.
{% set columns = dict(segments, **entity) %}
{% set segment_names = segments | join(", ") %}
SELECT is_total, {{ segment_names }}, count(*) AS entities
FROM (
    SELECT grouping({{ segments | first }}) AS is_total, {{ segment_names }}
    FROM (
        SELECT DISTINCT
        {% for name, expression in columns.items() %}
            {{ expression }} AS {{ name }}{{ "," if not loop.last }}
        {% endfor %}
        FROM {{ table }}
        {% if scores %}
        WHERE {{ score }} IN ({{ scores | join(", ") }})
        {% endif %}
    ) AS seen
    WHERE {{ entity | first }} IS NOT NULL
    GROUP BY GROUPING SETS (({{ columns | join(", ") }}), ({{ entity | join(", ") }}))
) AS once_each
GROUP BY is_total, {{ segment_names }}
LIMIT {{ limit }}
