{# Terms that mean the same on DuckDB, Trino and PostgreSQL. #}

{# NaN is above infinity on two of them and unordered on the third, so never negate this test. #}
{% macro finite(column) -%}
abs(CAST({{ column }} AS DOUBLE PRECISION)) < CAST('Infinity' AS DOUBLE PRECISION)
{%- endmacro %}

{% macro rated(columns) -%}
CASE WHEN {% for column in columns %}{{ finite(column) }}{{ " OR " if not loop.last }}{% endfor %} THEN 1 ELSE 0 END
{%- endmacro %}

{% macro score(column) -%}
CAST({{ column }} AS DOUBLE PRECISION)
{%- endmacro %}
