"""Self-contained HTML pages: everything is inline, nothing runs, and every value is escaped."""

from hippo.pages.charts import bar_chart, column_chart, line_chart
from hippo.pages.render import render_page

__all__ = ["bar_chart", "column_chart", "line_chart", "render_page"]
