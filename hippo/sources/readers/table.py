"""Give a file to the reader of its format."""

import io
from collections.abc import Iterator
from pkgutil import resolve_name

from hippo.sources.contract import Contract
from hippo.sources.formats import FORMATS, format_of
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.layout import Layout


def read_table(
    stream: io.BufferedReader, name: str, layout: Layout, contract: Contract
) -> Iterator[Cells | TrailerRow]:
    """The layout's columns, trimmed. A file that can't be read whole raises SourceError, perhaps after some cells."""
    reader = FORMATS[format_of(stream.peek(8), name, layout.format)].reader
    return resolve_name(f"{__package__}.{reader}")(stream, name, layout, contract)
