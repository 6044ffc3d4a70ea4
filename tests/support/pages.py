"""What a browser would make of a page."""

import re
from html.parser import HTMLParser

HOSTILE = "</title></svg><script>alert(1)</script><img src=x> &amp; {{ 7 * 7 }}"


class Page(HTMLParser):
    """`active_content` lists everything that could run or be fetched."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.active_content = []
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        if tag in ("script", "iframe", "object", "embed"):
            self.active_content.append(tag)
        for name, value in attributes:
            if re.search(r"^on|src|href", name) and not value.startswith(("#", "data:,")):
                self.active_content.append(f"{name}={value}")

    def handle_data(self, data):
        if self.lasttag == "style":
            self.active_content += re.findall(r"@import|url\(", data)
        self.text += data
