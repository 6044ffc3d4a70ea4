{% set hash = {"duckdb": "hash(%s)", "trino": "from_big_endian_64(xxhash64(to_utf8(%s)))", "postgresql": "hashtextextended(%s, 0)"} %}
SELECT count(*) AS hashes FROM (SELECT DISTINCT {{ hash[engine] | format(key) }} FROM {{ table }}) AS once_each
