-- How many distinct hashes a key has.
{% if engine == "trino" %}
SELECT count(*) AS hashes FROM (SELECT DISTINCT from_big_endian_64(xxhash64(to_utf8({{ key }}))) FROM {{ table }})
{% else %}
SELECT count(*) AS hashes FROM (SELECT DISTINCT hashtextextended({{ key }}, 0) FROM {{ table }}) AS once_each
{% endif %}
