-- How many rows meet each condition. One filter each, so that a file's statistics can answer without a scan.
{% for condition in conditions %}
SELECT {{ loop.index0 }} AS place, count(*) AS row_count FROM {{ table }} WHERE {{ condition }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
