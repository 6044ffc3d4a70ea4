"""Results as Markdown, JSON and HTML."""
