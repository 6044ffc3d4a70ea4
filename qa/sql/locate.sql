-- By every label at once: the rows that meet a condition, and all rows. It runs only once a fault is known.
{% for hits, among, where in (("count(*)", "0", condition), ("0", "count(*)", "true")) %}
SELECT
{% for name, expression in labels.items() %}
    {{ expression }} AS {{ name }},
{% endfor %}
    {{ hits }} AS hits,
    {{ among }} AS among
FROM {{ table }}
WHERE {{ where }}
{% if labels %}
GROUP BY {{ range(1, labels | length + 1) | join(", ") }}
{% endif %}
{{ "UNION ALL" if loop.first }}
{% endfor %}
