-- How many distinct hashes a key has.
{% if engine == "duckdb" %}
-- Sorting is quicker here than a hash table, which outgrows the processor's cache.
SELECT count(*) AS hashes
FROM (SELECT hashed, lag(hashed) OVER (ORDER BY hashed) AS previous FROM (SELECT hash({{ key }}) AS hashed FROM {{ table }}))
WHERE hashed IS DISTINCT FROM previous
{% elif engine == "trino" %}
SELECT count(*) AS hashes FROM (SELECT DISTINCT from_big_endian_64(xxhash64(to_utf8({{ key }}))) FROM {{ table }})
{% else %}
SELECT count(*) AS hashes FROM (SELECT DISTINCT hashtextextended({{ key }}, 0) FROM {{ table }}) AS once_each
{% endif %}
