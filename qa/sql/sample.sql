-- The rows whose key, or its MD5, is below their network's cut.
{% from "terms.sql" import md5, number %}
{% macro below(stratum) %}
{% if stratum.fraction == 1 %}true{% else %}{{ md5(key, engine) if stratum.hashed else key }} < '{{ stratum.cut }}'{% endif %}
{% endmacro %}
SELECT
{% for name, expression in labels.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
{% for expression in numbers %}
    {{ number(expression) }} AS number_{{ loop.index0 }},
{% endfor %}
    {{ key }} AS roid
FROM {{ table }}
WHERE {{ key }} IS NOT NULL
{% if widest %}
    AND {{ below(widest) }}  -- follows from the rest, but a scan can apply it before it reads the other columns
{% endif %}
{% if exceptions %}
    AND CASE
        WHEN {{ any_exception }} THEN CASE
{% for stratum, networks in exceptions.items() %}
            WHEN {{ networks }} THEN {{ below(stratum) }}
{% endfor %}
        END
        ELSE {{ below(usual) }}
    END
{% else %}
    AND {{ below(usual) }}
{% endif %}
LIMIT {{ limit }}
