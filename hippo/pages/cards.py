"""Let a phone show each row of a wide table as a card. CSS needs the column's title in each cell for that."""

import re

# These see only our templates' markup: every value in a page is escaped.
_TABLE = re.compile(r"<table>(.*?)</table>", re.DOTALL)
_TITLE = re.compile(r"<th\b([^>]*)>(.*?)</th>", re.DOTALL)
_CELL = re.compile(r"<t[dh]\b([^>]*)>")
_FITS = 2  # columns


def with_cards(html: str) -> str:
    return _TABLE.sub(_titled, html)


def _titled(table: re.Match[str]) -> str:
    head, end, body = table[1].partition("</thead>")
    titles = [
        re.sub(r'<[^>]*>|"', "", title).strip() for attributes, title in _TITLE.findall(head) for _ in _span(attributes)
    ]
    if not end or len(titles) <= _FITS:
        return table[0]

    def row(cells: str) -> str:
        remaining = iter(titles)

        def titled(cell: re.Match[str]) -> str:
            title, *_ = (next(remaining, "") for _ in _span(cell[1]))
            return f'{cell[0][:-1]} data-title="{title}">'

        return _CELL.sub(titled, cells)

    return f'<table class="cards">{head}{end}{"</tr>".join(map(row, body.split("</tr>")))}</table>'


def _span(attributes: str) -> range:
    found = re.search(r'colspan="(\d+)"', attributes)
    return range(int(found[1]) if found else 1)
