-- Exact distinct entities of several kinds, by segment and in total, in one pass over the table.
{% set keys = entities.values() | sum(start=[]) %}
{% set all_keys = "key_" ~ keys | join(", key_") %}
{% set by_segment %}{% for name in segments %}, {{ name }}{% endfor %}{% endset %}
WITH chosen AS (
    SELECT
{% for name, expression in segments.items() %}
        {{ expression }} AS {{ name }},
{% endfor %}
{% for role in keys %}
        {{ columns[role] }} AS key_{{ role }}{{ "," if not loop.last }}
{% endfor %}
    FROM {{ table }}
    WHERE {{ condition }}
{% if engine == "postgresql" %}
    OFFSET 0  -- or two roles that read one column would be one grouping column
{% endif %}
), once_per_segment AS (
    SELECT
        CASE {% for name, roles in entities.items() %}WHEN key_{{ roles[0] }} IS NOT NULL THEN '{{ name }}' {% endfor %}END AS entity,
        {{ all_keys }}{{ by_segment }}
    FROM chosen
    GROUP BY GROUPING SETS (
{% for roles in entities.values() %}
        (key_{{ roles | join(", key_") }}{{ by_segment }}){{ "," if not loop.last }}
{% endfor %}
    )
), also_once_in_total AS (
{% if segments %}
    SELECT entity, grouping({{ segments | first }}) AS in_total{{ by_segment }}
    FROM once_per_segment
    GROUP BY GROUPING SETS ((entity, {{ all_keys }}{{ by_segment }}), (entity, {{ all_keys }}))
{% else %}
    SELECT entity, 1 AS in_total FROM once_per_segment
{% endif %}
)
SELECT entity, in_total{{ by_segment }}, count(*) AS entities
FROM also_once_in_total
WHERE entity IS NOT NULL
GROUP BY entity, in_total{{ by_segment }}
LIMIT {{ limit }}
