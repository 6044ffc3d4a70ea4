-- Exact distinct entities of several kinds in one pass, which groups the rows by each kind's columns.
-- Few segments are each a bit of a mask, so that an entity is one group however many it is in. Many are grouped by.
{% from "terms.sql" import bit_or %}
SELECT
    entity,
{% for name in segments %}
    {{ name }},
{% endfor %}
{% for bit in bits %}
    count(CASE WHEN mask % {{ 2 * bit }} >= {{ bit }} THEN 1 END) AS with_{{ bit }},
{% endfor %}
    count(*) AS entities
FROM (
    SELECT
{% for name in segments %}
        {{ name }},
{% endfor %}
{% if bits %}
        {{ bit_or(engine) }}(segment_bit) AS mask,
{% endif %}
        CASE {% for name, roles in entities.items() %}WHEN {{ roles | first }} IS NOT NULL THEN '{{ name }}' {% endfor %}END AS entity
    FROM (
        SELECT
{% for name, expression in columns.items() %}
            {{ expression }} AS {{ name }},
{% endfor %}
            CAST(1 AS BIGINT)
{% for expression, weights in factors %}
            * CASE {{ expression }}
{% for value, weight in weights %}
                WHEN {{ value }} THEN {{ weight }}
{% endfor %}
                ELSE 1
            END
{% endfor %}
            AS segment_bit
        FROM {{ table }}
        WHERE {{ condition }}
{% if engine == "postgresql" %}
        OFFSET 0  -- or two roles that read one column would be one grouping column
{% endif %}
    ) AS chosen
    GROUP BY GROUPING SETS (
{% for roles in entities.values() %}
        ({{ (roles + segments | list) | unique | join(", ") }}){{ "," if not loop.last }}
{% endfor %}
    )
) AS once_each
WHERE entity IS NOT NULL
GROUP BY entity{% for name in segments %}, {{ name }}{% endfor +%}
LIMIT {{ limit }}
