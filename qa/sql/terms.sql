{# Terms that mean the same on DuckDB, Trino and PostgreSQL. #}

{% macro number(column) -%}
CAST({{ column }} AS DOUBLE PRECISION)
{%- endmacro %}

{# NaN is above infinity on two of them and unordered on the third, so never turn this comparison around. #}
{% macro below_infinity(value) -%}
{{ value }} < CAST('Infinity' AS DOUBLE PRECISION)
{%- endmacro %}

{% macro finite(column) -%}
{{ below_infinity("abs(" ~ number(column) ~ ")") }}
{%- endmacro %}

{% macro non_finite(column) -%}
({{ finite(column) }}) = false
{%- endmacro %}

{% macro any_finite(columns) -%}
coalesce({% for column in columns %}{{ finite(column) }}{{ " OR " if not loop.last }}{% endfor %}, false)
{%- endmacro %}

{% macro any_present(columns) -%}
({{ columns | join(" IS NOT NULL OR ") }} IS NOT NULL)
{%- endmacro %}

{% macro score_among(column, scores) -%}
{{ number(column) }} IN ({{ scores | join(", ") }})
{%- endmacro %}

{% macro invalid_score(column) -%}
NOT coalesce({{ score_among(column, range(6)) }}, false)
{%- endmacro %}

{% macro invalid_rate(score, rate) -%}
({{ number(score) }} >= 2 AND {{ below_infinity(number(score)) }}
{{- " " }}AND NOT coalesce({{ number(rate) }} > 0 AND {{ below_infinity(number(rate)) }}, false))
{%- endmacro %}

{% macro repeated(key, table) -%}
{{ key }} IN (SELECT {{ key }} FROM {{ table }} GROUP BY 1 HAVING count(*) > 1)
{%- endmacro %}

{# An ID as text that sorts by its bytes, whatever type the table gave it. #}
{% macro as_text(column, type, engine) -%}
{% if type == "binary" %}
{{- {"duckdb": "lower(hex(%s))", "trino": "lower(to_hex(%s))", "postgresql": "encode(%s, 'hex')"}[engine] | format(column) -}}
{% elif type in ("real", "double") %}
{{- "CAST(CAST(%s AS BIGINT) AS VARCHAR)" | format(column) -}}
{% else %}
{{- "CAST(%s AS VARCHAR)" | format(column) -}}
{% endif %}
{{- ' COLLATE "C"' if engine == "postgresql" }}
{%- endmacro %}

{# Arrow leaves NaN out of a file's statistics, so those can't be trusted. A partition's code 001 must not become 1. #}
{% macro read_parquet(paths, partitioned) -%}
read_parquet({{ paths }}, union_by_name = true, can_have_nan = true, hive_partitioning = {{ partitioned | lower }}
{{- ", hive_types_autocast = false" if partitioned }})
{%- endmacro %}
