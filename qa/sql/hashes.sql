-- For DuckDB: the hash of each row's key, if it falls into this one of several parts.
SELECT hashed FROM (SELECT hash({{ key }}) AS hashed FROM {{ table }})
{% if parts > 1 %}
WHERE hashed % {{ parts }} = {{ part }}
{% endif %}
