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

{# Arrow leaves NaN out of a file's statistics, so those can't be trusted. A partition's code 001 must not become 1. #}
{% macro read_parquet(paths, partitioned) -%}
read_parquet({{ paths }}, union_by_name = true, can_have_nan = true, hive_partitioning = {{ partitioned | lower }}
{{- ", hive_types_autocast = false" if partitioned }})
{%- endmacro %}
