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

{% macro double(value) %}CAST('{{ value }}' AS DOUBLE PRECISION){% endmacro %}

{% macro placeholder(columns, values, low, high, counts, negative) -%}
CASE
{%- for column in columns %}
{{- " " }}WHEN ({{ number(column) }} <= {{ double(low) }} OR {{ number(column) }} >= {{ double(high) }}) AND {{ counts }} AND (
{%- for value in values %}{{ number(column) }} = {{ double(value) }} OR {% endfor %}
{{- "(%s < 0 AND %s)" | format(number(column), finite(column)) if negative else "false" }}) THEN true
{%- endfor %}
{{- " " }}ELSE false END
{%- endmacro %}

{% macro short_code(code, is_of_type, length) -%}
({{ is_of_type }} AND length({{ code }}) BETWEEN 1 AND {{ length - 1 }} AND
{{- " " }}{{ "ltrim(%s, '0123456789') = ''" | format(code) }})
{%- endmacro %}

{% macro joined(texts) -%}
{% for text in texts %}coalesce({{ text }}, ''){{ " || '|' || " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro md5(text, engine) -%}
{{ {"duckdb": "md5(%s)", "trino": "lower(to_hex(md5(to_utf8(%s))))", "postgresql": 'md5(%s) COLLATE "C"'}[engine] | format(text) }}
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

{# Arrow leaves NaN out of a file's statistics, so those can't be trusted. #}
{# DuckDB would take partitions from the whole path, so they are read here from the part below the table's folder. #}
{% macro read_parquet(paths, partitions, folder_length) -%}
{% set options = "union_by_name = true, can_have_nan = true, hive_partitioning = false" %}
{% if partitions %}
{{- "(SELECT COLUMNS(lambda c: lower(c) NOT IN ('_file', %s))" | format(partitions.values() | map(attribute="name") | join(", ")) -}}
{% for column, partition in partitions.items() %}
{% set value = "nullif(regexp_extract(substr(_file, %d), %s, 1), '')" | format(folder_length + 1, partition.pattern) %}
{{- ", url_decode(nullif(nullif(%s, '__HIVE_DEFAULT_PARTITION__'), 'NULL')) AS %s" | format(value, column) -}}
{% endfor %}
{{- " FROM read_parquet(%s, %s, filename = '_file')) AS partitioned" | format(paths, options) -}}
{% else %}
{{- "read_parquet(%s, %s)" | format(paths, options) -}}
{% endif %}
{%- endmacro %}
