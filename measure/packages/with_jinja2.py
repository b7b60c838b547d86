"""Compiles and renders templates with inheritance, macros and filters."""

import jinja2
from inputs import records

TEMPLATES = {
    "base": "<html><title>{% block title %}{% endblock %}</title><body>{% block body %}{% endblock %}</body></html>",
    "page": """{% extends "base" %}{% block title %}{{ title | title }}{% endblock %}{% block body %}
        {% macro cell(value, kind="text") %}<td class="{{ kind }}">{{ value }}</td>{% endmacro %}
        {% for row in rows | sort(attribute="name") if not row.sold %}
        <tr class="{{ loop.cycle('odd', 'even') }}">{{ cell(loop.index, "number") }}{{ cell(row.name | upper) }}
        {{ cell("%.2f" | format(row.price)) }}{{ cell(row.tags | join(", ") | default("none", true)) }}</tr>
        {% endfor %}{{ rows | sum(attribute="price") | round(1) }}{% endblock %}""",
}
rows = records(300)
for number in range(50):
    page = jinja2.Environment(loader=jinja2.DictLoader(TEMPLATES), autoescape=True).get_template("page")
    for _ in range(2):
        print(page.render(title=f"list {number}", rows=rows))
