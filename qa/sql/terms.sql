{# Terms that mean the same on DuckDB, Trino and PostgreSQL. #}

{# NaN is above infinity on two of them and unordered on the third, so never negate this test. #}
{% macro finite(column) -%}
abs(CAST({{ column }} AS DOUBLE PRECISION)) < CAST('Infinity' AS DOUBLE PRECISION)
{%- endmacro %}

{% macro any_finite(columns) -%}
coalesce({% for column in columns %}{{ finite(column) }}{{ " OR " if not loop.last }}{% endfor %}, false)
{%- endmacro %}

{% macro any_present(columns) -%}
({{ columns | join(" IS NOT NULL OR ") }} IS NOT NULL)
{%- endmacro %}

{% macro score(column) -%}
CAST({{ column }} AS DOUBLE PRECISION)
{%- endmacro %}

{% macro score_among(column, scores) -%}
{{ score(column) }} IN ({{ scores | join(", ") }})
{%- endmacro %}

{% macro bit_or(engine) -%}
{{ "bitwise_or_agg" if engine == "trino" else "bit_or" }}
{%- endmacro %}

{% macro bound(engine, number) -%}
{{ "?" if engine == "trino" else "$" ~ number }}
{%- endmacro %}
